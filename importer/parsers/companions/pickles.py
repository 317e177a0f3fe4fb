"""The data in a pickle, found by following its opcodes. Nothing that it names is imported or called.

An object becomes a map of its attributes, and an enum or a path its value.
"""

import pickletools
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY: dict[str, Callable[[], Any]] = {"EMPTY_DICT": dict, "EMPTY_LIST": list, "EMPTY_TUPLE": tuple, "EMPTY_SET": list}
_SIZED_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LITERALS = ("INT", "LONG", "FLOAT", "STRING", "UNICODE", "BYTE")


@dataclass(frozen=True, slots=True)
class _Name:
    """A class or function."""

    module: str
    name: str

    def __repr__(self) -> str:
        return f"{self.module}.{self.name}"


def load(stream: IO[bytes]) -> object:
    """The next pickle in a stream. A damaged one raises ValueError."""
    machine = _Machine()
    try:
        for opcode, argument, _ in pickletools.genops(stream):
            machine.run(opcode.name, argument)
        return machine.stack.pop()
    except (LookupError, TypeError, AttributeError, OverflowError, MemoryError, DeprecationWarning) as error:
        raise ValueError(type(error).__name__) from None


def _call(function: object, arguments: tuple[Any, ...]) -> Any:
    name = function.name if isinstance(function, _Name) else ""
    if name == "getattr":  # How some releases of Python 3.11 pickle an enum, whose value is mostly its name.
        return arguments[1].lower()
    if name.endswith("Path"):
        return "/".join(arguments).replace("//", "/")
    if name.endswith("dict") or name in ("OrderedDict", "_reconstructor") or not arguments:
        return {}
    return arguments[0]


def _set(target: dict[Any, Any], items: list[Any]) -> None:
    pairs = zip(items[::2], items[1::2], strict=True)
    target.update((key, value) for key, value in pairs if isinstance(key, str | int | float))  # A tuple hashes deeply.


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self, opcode: str, argument: Any) -> None:
        if opcode == "MARK":
            self._marks.append(len(self.stack))
        elif opcode == "MEMOIZE" or opcode.endswith("PUT"):
            self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
        elif opcode in ("SETITEM", "SETITEMS"):
            items = self._take(2 if opcode == "SETITEM" else None)
            _set(self.stack[-1], items)
        elif opcode in ("APPEND", "APPENDS", "ADDITEMS"):
            items = self._take(1 if opcode == "APPEND" else None)
            self.stack[-1].extend(items)
        elif opcode == "BUILD":
            state = self.stack.pop()
            if isinstance(state, dict) and self.stack[-1] == {}:
                self.stack[-1].update(state)
        elif opcode in ("POP", "POP_MARK"):
            self._take(1 if opcode == "POP" else None)
        elif opcode not in ("PROTO", "FRAME", "STOP", "BINPERSID"):
            self.stack.append(self._make(opcode, argument))

    def _make(self, opcode: str, argument: Any) -> Any:
        if opcode.endswith("GET"):
            return self._memo[argument]
        if any(word in opcode for word in _LITERALS):
            return argument
        if opcode in _EMPTY:
            return _EMPTY[opcode]()
        if opcode in ("TUPLE", "FROZENSET", *_SIZED_TUPLES):
            return tuple(self._take(_SIZED_TUPLES.get(opcode)))
        if opcode in ("GLOBAL", "STACK_GLOBAL"):
            module, name = argument.split(" ") if argument else self._take(2)
            return _Name(str.strip(module), str.strip(name))  # Refuses all but text.
        if opcode in ("REDUCE", "NEWOBJ"):
            return _call(*self._take(2))
        return _CONSTANTS[opcode]

    def _take(self, count: int | None) -> list[Any]:
        """The top of the stack: so many items, or all since the last mark."""
        start = self._marks.pop() if count is None else len(self.stack) - count
        taken = self.stack[start:]
        del self.stack[start:]
        return taken
