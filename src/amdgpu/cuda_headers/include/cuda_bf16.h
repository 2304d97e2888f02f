// `__nv_bfloat16` and `__nv_bfloat162`.
#pragma once

#include <cuda_fp16.h>

typedef struct __attribute__((aligned(2))) { unsigned short x; } __nv_bfloat16_raw;
typedef struct __attribute__((aligned(4))) { unsigned short x, y; } __nv_bfloat162_raw;

#ifdef __HIP__

namespace kernelsmith {

// The upper half of a float.
struct Bfloat16 {
    static constexpr int exponent_bits = 8;
    static constexpr int mantissa_bits = 7;

    static KERNELSMITH_FUNCTION float to_float(unsigned short bits) { return bit_cast<float>((unsigned)bits << 16); }

    // To the nearest, with ties to even.
    static KERNELSMITH_FUNCTION unsigned short from_float(float value) {
        const unsigned bits = bit_cast<unsigned>(value);
        return __builtin_isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }

    static KERNELSMITH_FUNCTION unsigned short fma(float a, float b, float c) {
        const float rounded = __builtin_fmaf(a, b, c);
        // Rounding twice goes wrong only if the first lands on a tie of the second.
        if ((bit_cast<unsigned>(rounded) & 0xffff) != 0x8000) return from_float(rounded);
        return round_float(wide_fma(a, b, c), exponent_bits, mantissa_bits, _rn);
    }
};

}  // namespace kernelsmith

#define KERNELSMITH_FORMAT kernelsmith::Bfloat16
#define KERNELSMITH_ONE __nv_bfloat16
#define KERNELSMITH_PAIR __nv_bfloat162
#define KERNELSMITH_RAW __nv_bfloat16_raw
#define KERNELSMITH_RAW_PAIR __nv_bfloat162_raw
#define KERNELSMITH_NAME(before, after) before##bfloat16##after
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define KERNELSMITH_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define KERNELSMITH_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define KERNELSMITH_HAS_PAIR_OPERATORS
#endif
#include <kernelsmith/float16.h>

KERNELSMITH_FUNCTION __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 value) { return {value, value}; }

#ifndef CUDA_NO_BFLOAT16
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
#endif

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#endif
