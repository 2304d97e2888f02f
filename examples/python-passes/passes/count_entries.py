"""Calls `count_entry()` at the start of every kernel."""

from kernelsmith_pass import Module


def registerPipelineStartEPCallback() -> bool:
    return True


def run(entity: int, context: int, stage: str) -> bool:
    module = Module(entity)
    for kernel in module.kernels:
        kernel.entry.insert_call(module.declare("count_entry"))
    return bool(module.kernels)
