// The integer intrinsics, and `min` and `max`.
#pragma once

KERNELSMITH_FUNCTION int __popc(unsigned x) { return __builtin_popcount(x); }
KERNELSMITH_FUNCTION int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
KERNELSMITH_FUNCTION int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
KERNELSMITH_FUNCTION int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
KERNELSMITH_FUNCTION int __ffs(int x) { return __builtin_ffs(x); }
KERNELSMITH_FUNCTION int __ffsll(long long x) { return __builtin_ffsll(x); }
KERNELSMITH_FUNCTION unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
KERNELSMITH_FUNCTION unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }

KERNELSMITH_FUNCTION int __mulhi(int a, int b) { return (long long)a * b >> 32; }
KERNELSMITH_FUNCTION unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
KERNELSMITH_FUNCTION long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
KERNELSMITH_FUNCTION unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
KERNELSMITH_FUNCTION unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
KERNELSMITH_FUNCTION int __mul24(int a, int b) {
    // The shifts copy bit 23 into the top byte.
    return (unsigned)((int)((unsigned)a << 8) >> 8) * (unsigned)((int)((unsigned)b << 8) >> 8);
}

KERNELSMITH_FUNCTION int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
KERNELSMITH_FUNCTION int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
KERNELSMITH_FUNCTION unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
KERNELSMITH_FUNCTION unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
KERNELSMITH_FUNCTION unsigned __sad(int a, int b, unsigned sum) { return sum + __builtin_llabs((long long)a - b); }
KERNELSMITH_FUNCTION unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }

KERNELSMITH_FUNCTION unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int index = 0; index < 4; index++) {
        const unsigned chosen = selector >> 4 * index & 7;
        result |= (unsigned)(bytes >> 8 * chosen & 0xff) << 8 * index;
    }
    return result;
}

KERNELSMITH_FUNCTION unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}
KERNELSMITH_FUNCTION unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift < 32 ? shift : 32);
}
KERNELSMITH_FUNCTION unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return __funnelshift_lc(low, high, shift % 32);
}
KERNELSMITH_FUNCTION unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return __funnelshift_rc(low, high, shift % 32);
}

// Without these, clang would pass a `size_t` to its `min(int, int)` on the host. As templates, they yield to any
// that a later clang or HIP defines itself.
#define KERNELSMITH_MIN_MAX(Result, First, Second)                                                      \
    template <int = 0>                                                                                  \
    KERNELSMITH_FUNCTION Result min(First a, Second b) { return (Result)a < (Result)b ? a : b; }        \
    template <int = 0>                                                                                  \
    KERNELSMITH_FUNCTION Result max(First a, Second b) { return (Result)a > (Result)b ? a : b; }
#define KERNELSMITH_MIN_MAX_OF_WIDTH(Signed)                                  \
    KERNELSMITH_MIN_MAX(Signed, Signed, Signed)                               \
    KERNELSMITH_MIN_MAX(unsigned Signed, unsigned Signed, unsigned Signed)    \
    KERNELSMITH_MIN_MAX(unsigned Signed, Signed, unsigned Signed)             \
    KERNELSMITH_MIN_MAX(unsigned Signed, unsigned Signed, Signed)
KERNELSMITH_MIN_MAX_OF_WIDTH(int)
KERNELSMITH_MIN_MAX_OF_WIDTH(long)
KERNELSMITH_MIN_MAX_OF_WIDTH(long long)

#define KERNELSMITH_FLOAT_MIN_MAX(Result, First, Second)                                                              \
    template <int = 0>                                                                                                \
    KERNELSMITH_FUNCTION Result min(First a, Second b) { return __builtin_elementwise_min((Result)a, (Result)b); }    \
    template <int = 0>                                                                                                \
    KERNELSMITH_FUNCTION Result max(First a, Second b) { return __builtin_elementwise_max((Result)a, (Result)b); }
KERNELSMITH_FLOAT_MIN_MAX(float, float, float)
KERNELSMITH_FLOAT_MIN_MAX(double, double, double)
KERNELSMITH_FLOAT_MIN_MAX(double, float, double)
KERNELSMITH_FLOAT_MIN_MAX(double, double, float)

KERNELSMITH_FUNCTION unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
KERNELSMITH_FUNCTION unsigned umax(unsigned a, unsigned b) { return a > b ? a : b; }
KERNELSMITH_FUNCTION long long llmin(long long a, long long b) { return a < b ? a : b; }
KERNELSMITH_FUNCTION long long llmax(long long a, long long b) { return a > b ? a : b; }
KERNELSMITH_FUNCTION unsigned long long ullmin(unsigned long long a, unsigned long long b) { return a < b ? a : b; }
KERNELSMITH_FUNCTION unsigned long long ullmax(unsigned long long a, unsigned long long b) { return a > b ? a : b; }
