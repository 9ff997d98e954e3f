"""`functools.cached_property` without its lock, which before Python 3.12 makes all instances take turns."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:  # as when `abc` or `help` looks at the class
            return self  # type: ignore[return-value]
        value = self._compute(instance)
        setattr(instance, self._name, value)  # `vars(instance)` would make all its attributes slower to read
        return value
