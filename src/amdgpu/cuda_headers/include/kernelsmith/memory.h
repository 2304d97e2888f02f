// Loads and stores with hints for the cache, and atomics.
#pragma once

namespace kernelsmith {

// Keeps an argument from deciding a template's type.
template <class Value>
struct Same {
    typedef Value Type;
};

// The widest piece in which a value of this alignment can be moved. It may stand for a value of any type.
template <unsigned alignment>
struct Piece { typedef unsigned long long __attribute__((may_alias)) Type; };
template <>
struct Piece<4> { typedef unsigned __attribute__((may_alias)) Type; };
template <>
struct Piece<2> { typedef unsigned short __attribute__((may_alias)) Type; };
template <>
struct Piece<1> { typedef unsigned char Type; };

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

// With these, blocks see each other's values, so they go to memory each time.
template <class Value>
KERNELSMITH_FUNCTION Value __ldcv(const Value *address) {
    typedef typename kernelsmith::Piece<alignof(Value)>::Type Piece;
    Value value;
    for (unsigned at = 0; at < sizeof(Value) / sizeof(Piece); at++) ((Piece *)&value)[at] = ((const volatile Piece *)address)[at];
    return value;
}
template <class Value>
KERNELSMITH_FUNCTION Value __ldcg(const Value *address) { return __ldcv(address); }
template <class Value>
KERNELSMITH_FUNCTION void __stwt(Value *address, typename kernelsmith::Same<Value>::Type value) {
    typedef typename kernelsmith::Piece<alignof(Value)>::Type Piece;
    for (unsigned at = 0; at < sizeof(Value) / sizeof(Piece); at++) ((volatile Piece *)address)[at] = ((const Piece *)&value)[at];
}
template <class Value>
KERNELSMITH_FUNCTION void __stcg(Value *address, typename kernelsmith::Same<Value>::Type value) { __stwt(address, value); }

// HIP has its atomics for more types than CUDA, and sources define those themselves. So we pass on only CUDA's. As
// templates, these also yield to one that a source defines for an older GPU.
#define KERNELSMITH_ATOMIC(name, Value) \
    template <int = 0>                  \
    __device__ inline Value name(Value *address, Value value) { return kernelsmith_hidden_##name(address, value); }
#define KERNELSMITH_INTEGER_ATOMIC(name) \
    KERNELSMITH_ATOMIC(name, int) KERNELSMITH_ATOMIC(name, unsigned) KERNELSMITH_ATOMIC(name, unsigned long long)
KERNELSMITH_INTEGER_ATOMIC(atomicAdd)
KERNELSMITH_INTEGER_ATOMIC(atomicExch)
KERNELSMITH_INTEGER_ATOMIC(atomicMin)
KERNELSMITH_INTEGER_ATOMIC(atomicMax)
KERNELSMITH_ATOMIC(atomicAdd, float)
KERNELSMITH_ATOMIC(atomicAdd, double)
KERNELSMITH_ATOMIC(atomicExch, float)
KERNELSMITH_ATOMIC(atomicMin, long long)
KERNELSMITH_ATOMIC(atomicMax, long long)
KERNELSMITH_ATOMIC(atomicSub, int)
KERNELSMITH_ATOMIC(atomicSub, unsigned)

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
