// `float4` and its like, as plain structs with CUDA's alignments.
//
// HIP's own have operators that clash with those a source defines, and some have other alignments.
#pragma once

#define KERNELSMITH_VECTORS(name, Item)                                                                    \
    struct name##1 { Item x; };                                                                            \
    struct alignas(2 * sizeof(Item)) name##2 { Item x, y; };                                               \
    struct name##3 { Item x, y, z; };                                                                      \
    struct alignas(sizeof(Item) < 8 ? 4 * sizeof(Item) : 16) name##4 { Item x, y, z, w; };                 \
    KERNELSMITH_FUNCTION name##1 make_##name##1(Item x) { return {x}; }                                    \
    KERNELSMITH_FUNCTION name##2 make_##name##2(Item x, Item y) { return {x, y}; }                         \
    KERNELSMITH_FUNCTION name##3 make_##name##3(Item x, Item y, Item z) { return {x, y, z}; }              \
    KERNELSMITH_FUNCTION name##4 make_##name##4(Item x, Item y, Item z, Item w) { return {x, y, z, w}; }

KERNELSMITH_VECTORS(char, signed char)
KERNELSMITH_VECTORS(uchar, unsigned char)
KERNELSMITH_VECTORS(short, short)
KERNELSMITH_VECTORS(ushort, unsigned short)
KERNELSMITH_VECTORS(int, int)
KERNELSMITH_VECTORS(uint, unsigned)
KERNELSMITH_VECTORS(long, long)
KERNELSMITH_VECTORS(ulong, unsigned long)
KERNELSMITH_VECTORS(longlong, long long)
KERNELSMITH_VECTORS(ulonglong, unsigned long long)
KERNELSMITH_VECTORS(float, float)
KERNELSMITH_VECTORS(double, double)
