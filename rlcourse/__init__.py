"""The helper package of rlcourse. `__init__.pyi` lists its names; each loads when first used."""

import gymnasium
import lazy_loader

from .waiting import uninterrupted as _uninterrupted

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # An interrupt in the middle of importing PyTorch breaks it until the kernel is restarted.
    return _uninterrupted(_load, name)


for _name in (
    "Commute",
    "Treasure",
    "GridWorld",
    "LineWorld",
    "Maze2D",
    "QueueAccessControl",
    "Crossing",
):
    gymnasium.register(f"rlcourse/{_name}-v0", entry_point=f"rlcourse:{_name}")
