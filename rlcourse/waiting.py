"""Waiting on long work: a progress bar, and a safe moment to interrupt."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from time import monotonic
from typing import Any, Self


class progress:
    """A bar that appears after a second of work and leaves nothing behind.

    Loop over it, or call `update` inside `with`. Until then it makes no widget, which would cost
    more than most of the work that it reports on.
    """

    def __init__(self, items: Iterable = (), label: str = "", total: int | None = None) -> None:
        self.items, self.label, self.total = items, label, total or length_hint(items) or None
        self.n, self._due = 0, monotonic() + 1
        self._bar: Any = None

    def update(self, done: int = 1) -> None:
        self.n += done
        if self._bar is not None:
            self._bar.update(done)
        elif monotonic() > self._due:
            self._bar = _new_bar(desc=self.label, total=self.total, initial=self.n, leave=False)

    def __iter__(self) -> Iterator:
        with self:
            for item in self.items:
                yield item
                self.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _new_bar(**options: Any) -> Any:
    """In a notebook, a widget that is marked as the course's, so that saving can drop it."""
    from tqdm import asyncio, auto

    if auto.tqdm is asyncio.tqdm:  # its choice for a terminal
        return auto.tqdm(**options)
    from IPython.display import display

    bar = auto.tqdm(display=False, **options)
    display(bar.container, metadata={"rlcourse": {"bar": True}})
    return bar


def uninterrupted(function: Callable, *arguments: Any) -> Any:
    """Call `function`, and hold an interrupt back until it has returned."""
    if threading.current_thread() is not threading.main_thread():  # no other is interrupted
        return function(*arguments)
    held = []
    handler = signal.signal(signal.SIGINT, lambda *_: held.append(True))
    try:
        return function(*arguments)
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)
