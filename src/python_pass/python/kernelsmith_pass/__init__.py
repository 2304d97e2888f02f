"""Reads and rewrites LLVM IR in a pass, through the C API of the tool that runs it.

    from kernelsmith_pass import Module, warning

    def registerOptimizerLastEPCallback() -> bool:
        return True

    def run(entity: int, context: int, stage: str) -> bool:
        for kernel in Module(entity).kernels:
            warning(f"{len(kernel.instructions)} instructions", at=kernel)
        return False

The objects are views of LLVM's own, and are valid until `run` returns.
"""

from ._attributes import Attributes
from ._module import Module
from ._report import error, warning
from ._state import lto_phase, opt_level
from ._types import Type
from ._values import Argument, Block, Function, Instruction, Value

__all__ = [
    "Argument",
    "Attributes",
    "Block",
    "Function",
    "Instruction",
    "Module",
    "Type",
    "Value",
    "error",
    "lto_phase",
    "opt_level",
    "warning",
]
