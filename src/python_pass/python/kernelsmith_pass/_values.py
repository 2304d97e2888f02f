"""Values: functions, blocks, instructions, arguments and constants."""

from __future__ import annotations

from ctypes import byref, c_double, c_int, c_longlong, c_uint, c_void_p
from typing import TYPE_CHECKING

from . import _capi as c
from ._attributes import OF_FUNCTION, Attributes
from ._opcodes import OPCODES
from ._state import call, context
from ._types import Type, as_type

if TYPE_CHECKING:
    from ._module import Module

FUNCTION_STAGES = frozenset(
    ["Function"]
    + [name + "EPCallback" for name in ("Peephole", "ScalarOptimizerLate", "VectorizerStart", "VectorizerEnd")]
)
_KERNEL_CONVENTIONS = {71: "ptx_kernel", 76: "spir_kernel", 91: "amdgpu_kernel"}
_FLOATS = ("half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128")


class Value(c.Handle):
    """`str` gives its IR."""

    @staticmethod
    def constant(type: Type | str, number: float) -> Value:
        """An integer or floating-point constant. An integer must fit its type, with or without a sign."""
        type = as_type(type)
        if type.kind in _FLOATS:
            return Value(c.ref("ConstReal", type.ref, c_double(number)))
        if type.kind != "integer" or not isinstance(number, int):
            raise TypeError(f"{number!r} cannot be a constant of type {type}")
        bits = c.number("GetIntTypeWidth", type.ref)
        if not -(1 << bits - 1) <= number < 1 << bits:
            raise OverflowError(f"{number} does not fit {type}")
        return Value(c.ref("ConstIntOfString", type.ref, b"%x" % (number % (1 << bits)), c_uint(16)))

    @property
    def name(self) -> str:
        """As in IR, so mangled for C++. Empty when there is none."""
        return c.borrowed_text("GetValueName2", self.ref)

    @property
    def type(self) -> Type:
        return Type(c.ref("TypeOf", self.ref))

    @property
    def number(self) -> int | float | None:
        """The value of an integer constant, with its sign, or of a floating-point one. None for anything else."""
        if self.type.kind in _FLOATS and c.ref("IsAConstantFP", self.ref):
            return float(c.invoke(c_double, "ConstRealGetDouble", self.ref, byref(c_int())))
        if self.type.kind != "integer" or not c.ref("IsAConstantInt", self.ref):
            return None
        bits = c.number("GetIntTypeWidth", self.type.ref)
        if bits > 64:
            return int(str(self).split()[-1])
        return int(c.invoke(c_longlong, "ConstIntGetZExtValue" if bits == 1 else "ConstIntGetSExtValue", self.ref))

    @property
    def users(self) -> list[Value]:
        """One for each use. LLVM 21 and later do not list the users of a number."""
        return [_wrap(c.ref("GetUser", use)) for use in c.chain("GetFirstUse", "GetNextUse", self.ref)]

    def replace_uses(self, other: Value | float) -> None:
        """Has all that uses an instruction, an argument or a global use `other`."""
        if c.ref("IsAConstant", self.ref) and not c.ref("IsAGlobalValue", self.ref):
            raise TypeError("a constant is shared by the whole module: use `set_operand` on each instruction")
        if other != self:
            call.touched.update(user.function.ref for user in self.users if isinstance(user, Instruction))
            c.change("ReplaceAllUsesWith", self.ref, _fitted(other, self.type))

    def __str__(self) -> str:
        return c.owned_text("PrintValueToString", self.ref).strip()


class Argument(Value):
    @property
    def function(self) -> Function:
        return Function(c.ref("GetParamParent", self.ref))

    @property
    def attributes(self) -> Attributes:
        return Attributes(self.function, self.function.arguments.index(self) + 1)


class Instruction(Value):
    @property
    def opcode(self) -> str:
        """As in IR, such as `store` or `fadd`."""
        return OPCODES.get(c.number("GetInstructionOpcode", self.ref), "other")

    @property
    def block(self) -> Block:
        return Block(c.ref("GetInstructionParent", self.ref))

    @property
    def function(self) -> Function:
        return self.block.function

    @property
    def operands(self) -> list[Value]:
        """In LLVM's order: the value of a `store` is first, and the target of a `call` is last."""
        count = c.number("GetNumOperands", self.ref)
        return [_wrap(c.ref("GetOperand", self.ref, c_uint(index))) for index in range(count)]

    def set_operand(self, index: int, value: Value | float) -> None:
        """A number becomes a constant of the operand's type."""
        operands = self.operands
        new = _fitted(value, operands[index].type)
        call.touched.add(self.function.ref)
        c.change("SetOperand", self.ref, c_uint(index % len(operands)), new)

    @property
    def callee(self) -> Function | None:
        """The function that this calls directly."""
        target = self.operands[-1] if self.opcode in ("call", "invoke", "callbr") else None
        return target if isinstance(target, Function) else None

    def insert_call(self, callee: Function, *arguments: Value | float) -> Instruction:
        """Calls a function just before this instruction. A number becomes a constant of its parameter's type."""
        if not isinstance(callee, Function):
            raise TypeError(f"{callee!r} is not a Function: get one from `Module.declare`")
        signature = c.ref("GlobalGetValueType", callee.ref)
        types = [parameter.type for parameter in callee.arguments]
        more = arguments[len(types) :]
        if len(arguments) < len(types) or (more and not c.number("IsFunctionVarArg", signature)):
            raise TypeError(f"{callee.name} takes {len(types)} arguments, not {len(arguments)}")
        for extra in more:
            if not isinstance(extra, Value):
                raise TypeError(f"a variadic argument has no type: use `Value.constant` for {extra!r}")
            types.append(extra.type)
        refs = [_fitted(argument, type) for argument, type in zip(arguments, types)]

        call.touched.add(self.function.ref)
        builder = c.ref("CreateBuilderInContext", context())
        c.invoke(None, "PositionBuilderBefore", builder, self.ref)
        made = c.change("BuildCall2", builder, signature, callee.ref, *c.counted(refs), b"")
        c.invoke(None, "DisposeBuilder", builder)
        c.change("SetInstructionCallConv", made, c_uint(c.number("GetFunctionCallConv", callee.ref)))
        # In a function with debug info, the verifier wants a location on every call.
        scope = c.ref("GetSubprogram", self.function.ref)
        if scope and not c.ref("InstructionGetDebugLoc", made):
            nowhere = c.ref("DIBuilderCreateDebugLocation", context(), c_uint(0), c_uint(0), scope, 0)
            c.change("InstructionSetDebugLoc", made, nowhere)
        return Instruction(made)

    def erase(self) -> None:
        """Deletes an instruction that nothing uses. No view of it may be used afterwards."""
        if self.users:
            raise ValueError(f"`{self}` is still used: call `replace_uses` first")
        call.touched.add(self.function.ref)
        c.change("InstructionEraseFromParent", self.ref)
        call.erased.add(self.ref)


class Block(Value):
    @property
    def function(self) -> Function:
        return Function(c.ref("GetBasicBlockParent", self.ref))

    @property
    def instructions(self) -> list[Instruction]:
        return [Instruction(ref) for ref in c.chain("GetFirstInstruction", "GetNextInstruction", self.ref)]


class Function(Value):
    """`Function(entity)` is the entity of a function hook."""

    def __init__(self, ref: int) -> None:
        if ref == call.entity and call.stage not in FUNCTION_STAGES:
            raise TypeError(f"the entity of {call.stage} is a module: use `Module(entity)`")
        super().__init__(ref)

    @property
    def module(self) -> Module:
        from ._module import Module

        return Module(c.ref("GetGlobalParent", self.ref))

    @property
    def is_declaration(self) -> bool:
        return bool(c.number("IsDeclaration", self.ref))

    @property
    def is_kernel(self) -> bool:
        """Whether the host can launch it: an AMD, NVIDIA or SPIR kernel."""
        return c.number("GetFunctionCallConv", self.ref) in _KERNEL_CONVENTIONS or self._is_annotated_kernel()

    def _is_annotated_kernel(self) -> bool:
        """Before LLVM 20, NVIDIA kernels are listed in metadata as `{function, "kernel", 1}`."""
        place = (self.module.ref, b"nvvm.annotations")
        nodes = (c_void_p * c.number("GetNamedMetadataNumOperands", *place))()
        c.invoke(None, "GetNamedMetadataOperands", *place, nodes)
        return any(
            c.number("GetNumOperands", node) > 1
            and c.ref("GetOperand", node, c_uint(0)) == self.ref
            and c.borrowed_text("GetMDString", c.ref("GetOperand", node, c_uint(1))) == "kernel"
            for node in nodes
        )

    @property
    def attributes(self) -> Attributes:
        return Attributes(self, OF_FUNCTION)

    @property
    def arguments(self) -> list[Argument]:
        return [Argument(ref) for ref in c.chain("GetFirstParam", "GetNextParam", self.ref)]

    @property
    def blocks(self) -> list[Block]:
        return [Block(ref) for ref in c.chain("GetFirstBasicBlock", "GetNextBasicBlock", self.ref)]

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    @property
    def entry(self) -> Instruction:
        """The first instruction after the stack allocations, which is where code for the function's start goes."""
        if self.is_declaration:
            raise ValueError(f"{self.name} is only declared here")
        return next(each for each in self.blocks[0].instructions if each.opcode != "alloca")

    @property
    def reachable(self) -> list[Function]:
        """This function, then all that it calls directly or through others."""
        found, seen = [self], {self}
        for function in found:
            for instruction in function.instructions:
                callee = instruction.callee
                if callee is not None and callee not in seen:
                    found.append(callee)
                    seen.add(callee)
        return found


def _wrap(ref: int) -> Value:
    kinds = {"Instruction": Instruction, "Function": Function, "Argument": Argument, "BasicBlock": Block}
    made: Value = next((kind for name, kind in kinds.items() if c.ref("IsA" + name, ref)), Value)(ref)
    return made


def _fitted(value: Value | float, type: Type) -> int:
    """A release build of LLVM does not check types, and would crash later."""
    if not isinstance(value, Value):
        return Value.constant(type, value).ref
    if value.type != type:
        raise TypeError(f"`{value}` has the type {value.type}, not {type}")
    return value.ref
