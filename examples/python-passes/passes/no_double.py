"""Fails the build when a kernel uses `double`, which most GPUs run far more slowly than `float`."""

from kernelsmith_pass import Instruction, Module, error


def registerFullLinkTimeOptimizationEarlyEPCallback() -> bool:
    # In lld, where a kernel's helpers from other files can be seen.
    return True


def uses_double(instruction: Instruction) -> bool:
    return any(value.type.scalar.kind == "double" for value in [instruction, *instruction.operands])


def run(entity: int, context: int, stage: str) -> bool:
    for kernel in Module(entity).kernels:
        found = [each for function in kernel.reachable for each in function.instructions if uses_double(each)]
        if found:
            error(f"the kernel {kernel.name} uses double: {found[0]}", at=found[0])
    return False
