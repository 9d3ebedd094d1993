"""Keep a notebook's function as it is now, whatever later cells do."""

from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType


def snapshot(function: Callable) -> Callable:
    """`function`, with the notebook's names as they are now. A later cell cannot rebind them."""
    if not isinstance(function, FunctionType):
        return function
    names = dict(function.__globals__)

    def rebound(old: FunctionType) -> Callable:
        new = FunctionType(old.__code__, names, old.__name__, old.__defaults__, old.__closure__)
        new.__kwdefaults__ = old.__kwdefaults__
        return update_wrapper(new, old)

    for name, value in function.__globals__.items():  # the notebook's other functions too
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            names[name] = rebound(value)
    return rebound(function)
