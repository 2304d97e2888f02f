"""Calls of the LLVM-C API of the process. Every argument and result has a declared C type."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

from ._state import call

_process = ctypes.CDLL(None)

# A plain `int` is an LLVM reference and `bytes` is a C string. Anything else is a ctypes value.
Argument = object


def invoke(result: Any, name: str, *arguments: Argument) -> Any:
    try:
        function = getattr(_process, "LLVM" + name)
    except AttributeError:
        raise RuntimeError(f"this tool does not export LLVM{name}: install one that links libLLVM") from None
    function.restype = result
    return function(*(ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments))


def ref(name: str, *arguments: Argument) -> int:
    """A reference, which is 0 for none."""
    return invoke(ctypes.c_void_p, name, *arguments) or 0


def number(name: str, *arguments: Argument) -> int:
    return int(invoke(ctypes.c_uint, name, *arguments))


def change(name: str, *arguments: Argument) -> int:
    """Changes the IR, and notes that for a script that forgets to return True."""
    call.changed = True
    return ref(name, *arguments)


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def sized(text: str) -> tuple[bytes, ctypes.c_size_t]:
    return encode(text), ctypes.c_size_t(len(encode(text)))


def borrowed_text(name: str, *arguments: Argument) -> str:
    """The result of a function whose last parameter receives the length."""
    # Some write only 32 bits of it, which is the same on a little-endian host.
    length = ctypes.c_size_t(0)
    start = ref(name, *arguments, ctypes.byref(length))
    return ctypes.string_at(start, length.value).decode(errors="surrogateescape") if start else ""


def owned_text(name: str, *arguments: Argument) -> str:
    start = ref(name, *arguments)
    text = ctypes.string_at(start).decode(errors="replace")
    invoke(None, "DisposeMessage", start)
    return text


def counted(refs: Sequence[int]) -> tuple[Argument, ctypes.c_uint]:
    return (ctypes.c_void_p * len(refs))(*refs), ctypes.c_uint(len(refs))


def chain(first: str, following: str, owner: int) -> list[int]:
    """A linked list, read whole so that the caller may change it while walking."""
    refs = []
    item = ref(first, owner)
    while item:
        refs.append(item)
        item = ref(following, item)
    return refs


class Handle:
    """An LLVM object, which can be used until `run` returns."""

    def __init__(self, ref: int) -> None:
        if not isinstance(ref, int) or not ref:
            raise TypeError(f"{type(self).__name__} takes an address, such as the `entity` of `run`")
        self._ref = ref
        self._serial = call.serial
        # LLVM gives a freed address to the next object.
        call.erased.discard(ref)

    @property
    def ref(self) -> int:
        """Its address, for calls of the C API that this package does not wrap."""
        if self._serial != call.serial or not call.context:
            raise RuntimeError(f"{self!r} is from a call of `run` that has returned: keep its name or its text instead")
        if self._ref in call.erased:
            raise RuntimeError(f"{self!r} was erased")
        return self._ref

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self._ref == other._ref

    def __hash__(self) -> int:
        return hash(self._ref)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self._ref:#x}>"
