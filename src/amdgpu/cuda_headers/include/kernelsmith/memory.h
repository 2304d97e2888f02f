// Loads and stores with hints for the cache, and the atomics that HIP lacks.
#pragma once

namespace kernelsmith {

// Keeps an argument from deciding a template's type.
template <class Value>
struct Same {
    typedef Value Type;
};

// Goes to memory each time, in the widest pieces that the value's alignment allows.
template <class Value>
KERNELSMITH_FUNCTION void copy_uncached(volatile void *to, const volatile void *from) {
    if (alignof(Value) % 4 == 0) {
        for (unsigned at = 0; at < sizeof(Value) / 4; at++) ((volatile int *)to)[at] = ((const volatile int *)from)[at];
    } else {
        for (unsigned at = 0; at < sizeof(Value); at++) ((volatile char *)to)[at] = ((const volatile char *)from)[at];
    }
}

// Adds to a value of 16 or 32 bits, and returns the old one.
template <class Bits, class Value, class Add>
KERNELSMITH_FUNCTION Value atomic_add(Value *address, Value value, Add add) {
    Bits *const bits = (Bits *)address;
    Bits old = __hip_atomic_load(bits, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (!__hip_atomic_compare_exchange_weak(bits, &old, bit_cast<Bits>(add(bit_cast<Value>(old), value)),
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {
    }
    return bit_cast<Value>(old);
}

}  // namespace kernelsmith

// These hints change only the speed.
#define KERNELSMITH_LOAD(name) \
    template <class Value>     \
    KERNELSMITH_FUNCTION Value name(const Value *address) { return *address; }
KERNELSMITH_LOAD(__ldg)
KERNELSMITH_LOAD(__ldca)
KERNELSMITH_LOAD(__ldcs)
KERNELSMITH_LOAD(__ldlu)
#define KERNELSMITH_STORE(name) \
    template <class Value>      \
    KERNELSMITH_FUNCTION void name(Value *address, typename kernelsmith::Same<Value>::Type value) { *address = value; }
KERNELSMITH_STORE(__stwb)
KERNELSMITH_STORE(__stcs)

// With these, blocks see each other's values.
template <class Value>
KERNELSMITH_FUNCTION Value __ldcv(const Value *address) {
    Value value;
    kernelsmith::copy_uncached<Value>(&value, address);
    return value;
}
template <class Value>
KERNELSMITH_FUNCTION Value __ldcg(const Value *address) { return __ldcv(address); }
template <class Value>
KERNELSMITH_FUNCTION void __stwt(Value *address, typename kernelsmith::Same<Value>::Type value) {
    kernelsmith::copy_uncached<Value>(address, &value);
}
template <class Value>
KERNELSMITH_FUNCTION void __stcg(Value *address, typename kernelsmith::Same<Value>::Type value) { __stwt(address, value); }

// As a template, it yields to that of a later HIP.
template <int = 0>
KERNELSMITH_FUNCTION unsigned short atomicCAS(unsigned short *address, unsigned short expected, unsigned short value) {
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                         __HIP_MEMORY_SCOPE_AGENT);
    return expected;
}

// What is atomic for the device is so for a block.
#define KERNELSMITH_BLOCK_ATOMIC(name)                                              \
    template <class Value, class... Operands>                                       \
    __device__ inline Value name##_block(Value *address, Operands... operands) {    \
        return name(address, Value(operands)...);                                   \
    }
KERNELSMITH_BLOCK_ATOMIC(atomicAdd)
KERNELSMITH_BLOCK_ATOMIC(atomicSub)
KERNELSMITH_BLOCK_ATOMIC(atomicExch)
KERNELSMITH_BLOCK_ATOMIC(atomicMin)
KERNELSMITH_BLOCK_ATOMIC(atomicMax)
KERNELSMITH_BLOCK_ATOMIC(atomicInc)
KERNELSMITH_BLOCK_ATOMIC(atomicDec)
KERNELSMITH_BLOCK_ATOMIC(atomicCAS)
KERNELSMITH_BLOCK_ATOMIC(atomicAnd)
KERNELSMITH_BLOCK_ATOMIC(atomicOr)
KERNELSMITH_BLOCK_ATOMIC(atomicXor)
