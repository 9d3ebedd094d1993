"""Change files so that an interrupt or a full disk leaves each one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import count
from pathlib import Path


@contextmanager
def draft(path: Path, data: bytes) -> Iterator[Path]:
    """A hidden file that holds all of `data`, ready to be renamed to `path`."""
    hidden = path.with_name(f".{path.name}.draft")
    try:
        with hidden.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield hidden
    finally:
        hidden.unlink(missing_ok=True)


def read(path: Path) -> bytes | None:
    """None if nothing has this name. A link to a missing file is an error."""
    return path.read_bytes() if os.path.lexists(path) else None


def name_for_old(path: Path, data: bytes) -> Path:
    """A dated name that is free, or under which an interrupted run kept the same bytes."""
    name = f"{path.stem}.before-{date.today()}"
    old = path.with_name(f"{name}.ipynb")
    numbers = count(2)
    while os.path.lexists(old) and not (old.is_file() and old.read_bytes() == data):
        old = path.with_name(f"{name}-{next(numbers)}.ipynb")
    return old


def create(path: Path, data: bytes) -> None:
    with draft(path, data) as new:
        _require_unchanged(path, None)
        new.replace(path)


def replace(path: Path, data: bytes, old_data: bytes, old_path: Path) -> None:
    """Keep `old_data`, which `path` holds, as `old_path`. Only then put `data` in its place."""
    old_path.parent.mkdir(exist_ok=True)
    with draft(path, data) as new, draft(old_path, old_data) as old:
        old.replace(old_path)
        _require_unchanged(path, old_data)
        new.replace(path)


def _require_unchanged(path: Path, data: bytes | None) -> None:
    if read(path) != data:
        raise OSError("another program saved it just now")
