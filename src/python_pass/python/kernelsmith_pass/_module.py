"""A module: one source file in clang, and the whole program in lld."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_int

from . import _capi as c
from ._state import call
from ._types import Type, as_type
from ._values import FUNCTION_STAGES, Function


class Module(c.Handle):
    """`Module(entity)` is the entity of a module hook. `str` gives its IR."""

    def __init__(self, ref: int) -> None:
        if ref == call.entity and call.stage in FUNCTION_STAGES:
            raise TypeError(f"the entity of {call.stage} is a function: use `Function(entity)`")
        super().__init__(ref)

    @property
    def source_name(self) -> str:
        return c.borrowed_text("GetSourceFileName", self.ref)

    @property
    def functions(self) -> list[Function]:
        """Declarations too."""
        return [Function(ref) for ref in c.chain("GetFirstFunction", "GetNextFunction", self.ref)]

    @property
    def kernels(self) -> list[Function]:
        """Those that are defined here."""
        return [function for function in self.functions if not function.is_declaration and function.is_kernel]

    def function(self, name: str) -> Function | None:
        ref = c.ref("GetNamedFunction", self.ref, c.encode(name))
        return Function(ref) if ref else None

    def declare(self, name: str, result: Type | str = "void", parameters: Sequence[Type | str] = ()) -> Function:
        """The function of this name and type. If the module has none, another source must define it."""
        types = [as_type(parameter).ref for parameter in parameters]
        signature = Type(c.ref("FunctionType", as_type(result).ref, *c.counted(types), c_int(0)))
        known = self.function(name)
        if known is None:
            return Function(c.change("AddFunction", self.ref, c.encode(name), signature.ref))
        its_own = Type(c.ref("GlobalGetValueType", known.ref))
        if its_own != signature:
            raise TypeError(f"{name} has the type `{its_own}`, not `{signature}`")
        return known

    def __str__(self) -> str:
        return c.owned_text("PrintModuleToString", self.ref)
