"""Use PyTorch without changing its global settings or its global random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ...waiting import uninterrupted


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks run faster on one thread. The user's setting is put back afterwards."""
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def own_torch(rng: np.random.Generator) -> Iterator[None]:
    """One thread, gradients on, and a seed drawn from `rng`, all undone afterwards."""
    with one_thread(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def adam(network: torch.nn.Module, **settings: Any) -> torch.optim.Adam:
    """The first optimiser imports more of PyTorch, which an interrupt would leave half loaded."""
    return uninterrupted(lambda: torch.optim.Adam(network.parameters(), **settings))
