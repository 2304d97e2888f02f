"""The attributes of a function or of one of its arguments."""

from __future__ import annotations

from ctypes import c_uint, c_uint64

from . import _capi as c
from ._state import call, context

OF_FUNCTION = 0xFFFFFFFF


def _kind(name: str) -> c_uint:
    """LLVM's number for one of its own attributes. It is 0 for a string attribute."""
    return c_uint(c.number("GetEnumAttributeKindForName", *c.sized(name)))


class Attributes:
    """By name: LLVM's own, such as `noinline` or `align`, and string attributes, such as `target-cpu`."""

    def __init__(self, function: c.Handle, index: int) -> None:
        self._function = function
        self._index = c_uint(index)

    @property
    def _place(self) -> tuple[int, c_uint]:
        return self._function.ref, self._index

    def _find(self, name: str) -> int:
        if _kind(name):
            return c.ref("GetEnumAttributeAtIndex", *self._place, _kind(name))
        return c.ref("GetStringAttributeAtIndex", *self._place, *c.sized(name))

    def __contains__(self, name: str) -> bool:
        return bool(self._find(name))

    def get(self, name: str) -> str | int | None:
        """The text of a string attribute; the number of one of LLVM's own, or 0; None when it is absent."""
        attribute = self._find(name)
        if not attribute:
            return None
        if c.number("IsStringAttribute", attribute):
            return c.borrowed_text("GetStringAttributeValue", attribute)
        has_number = c.number("IsEnumAttribute", attribute)
        return int(c.invoke(c_uint64, "GetEnumAttributeValue", attribute)) if has_number else 0

    def set(self, name: str, value: str | int | None = None) -> None:
        if not _kind(name):
            text = "" if value is None else str(value)
            attribute = c.ref("CreateStringAttribute", context(), *c.sized(name), *c.sized(text))
        elif isinstance(value, str):
            raise TypeError(f"the attribute `{name}` takes a number or nothing")
        else:
            attribute = c.ref("CreateEnumAttribute", context(), _kind(name), c_uint64(value or 0))
        call.touched.add(self._function.ref)
        c.change("AddAttributeAtIndex", *self._place, attribute)

    def remove(self, name: str) -> None:
        call.touched.add(self._function.ref)
        if _kind(name):
            c.change("RemoveEnumAttributeAtIndex", *self._place, _kind(name))
        else:
            c.change("RemoveStringAttributeAtIndex", *self._place, *c.sized(name))
