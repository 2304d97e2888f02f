// `__half` and `__half2`.
#pragma once

#include <cuda_runtime.h>

typedef struct __attribute__((aligned(2))) { unsigned short x; } __half_raw;
typedef struct __attribute__((aligned(4))) { unsigned short x, y; } __half2_raw;

#ifdef __HIP__

namespace kernelsmith {

struct Binary16 {
    static constexpr int exponent_bits = 5;
    static constexpr int mantissa_bits = 10;

    static KERNELSMITH_FUNCTION float to_float(unsigned short bits) { return bit_cast<_Float16>(bits); }

    // To the nearest. The optimizer turns arithmetic between these two into the chip's own for halves.
    static KERNELSMITH_FUNCTION unsigned short from_float(float value) { return bit_cast<unsigned short>((_Float16)value); }

    static KERNELSMITH_FUNCTION unsigned short fma(float a, float b, float c) {
#ifdef __HIP_DEVICE_COMPILE__
        return bit_cast<unsigned short>(__builtin_fmaf16((_Float16)a, (_Float16)b, (_Float16)c));
#else
        return round_float(wide_fma(a, b, c), exponent_bits, mantissa_bits, _rn);
#endif
    }
};

}  // namespace kernelsmith

#define KERNELSMITH_FORMAT kernelsmith::Binary16
#define KERNELSMITH_ONE __half
#define KERNELSMITH_PAIR __half2
#define KERNELSMITH_RAW __half_raw
#define KERNELSMITH_RAW_PAIR __half2_raw
#define KERNELSMITH_NAME(before, after) before##half##after
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define KERNELSMITH_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define KERNELSMITH_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define KERNELSMITH_HAS_PAIR_OPERATORS
#endif
#include <kernelsmith/float16.h>

KERNELSMITH_FUNCTION __half2 __half2half2(__half value) { return {value, value}; }

#ifndef CUDA_NO_HALF
typedef __half half;
typedef __half2 half2;
typedef __half nv_half;
typedef __half2 nv_half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;
#endif

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

#endif
