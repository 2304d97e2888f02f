// The intrinsics for `float` and `double` that HIP computes otherwise than CUDA.
#pragma once

namespace kernelsmith {

KERNELSMITH_FUNCTION float to_float(double value, Rounding mode) {
    return mode == _rn ? (float)value : bit_cast<float>(round_float(value, 8, 23, mode));
}

template <class Integer>
KERNELSMITH_FUNCTION float integer_to_float(Integer value, Rounding mode) {
    return mode == _rn ? (float)value : to_float(widen(value), mode);
}

}  // namespace kernelsmith

#define KERNELSMITH_INTEGER_CONVERSIONS(name, Integer, Wide, mode)               \
    KERNELSMITH_FUNCTION Integer __float2##name##mode(float value) {             \
        return kernelsmith::round_integer<Integer>(value, kernelsmith::mode);    \
    }                                                                            \
    KERNELSMITH_FUNCTION Integer __double2##name##mode(double value) {           \
        return kernelsmith::round_integer<Integer>(value, kernelsmith::mode);    \
    }                                                                            \
    KERNELSMITH_FUNCTION float __##name##2float##mode(Integer value) {           \
        return kernelsmith::integer_to_float((Wide)value, kernelsmith::mode);    \
    }

#define KERNELSMITH_CONVERSIONS(mode)                                                     \
    KERNELSMITH_INTEGER_CONVERSIONS(int, int, long long, mode)                            \
    KERNELSMITH_INTEGER_CONVERSIONS(uint, unsigned, long long, mode)                      \
    KERNELSMITH_INTEGER_CONVERSIONS(ll, long long, long long, mode)                       \
    KERNELSMITH_INTEGER_CONVERSIONS(ull, unsigned long long, unsigned long long, mode)    \
    KERNELSMITH_FUNCTION float __double2float##mode(double value) {                       \
        return kernelsmith::to_float(value, kernelsmith::mode);                           \
    }
KERNELSMITH_EACH_ROUNDING(KERNELSMITH_CONVERSIONS)

// clang declares the functions below before any header of ours, so it is ours that take other names.
#define __fadd_rn kernelsmith_fadd_rn
#define __fsub_rn kernelsmith_fsub_rn
#define __fmul_rn kernelsmith_fmul_rn
#define __dadd_rn kernelsmith_dadd_rn
#define __dsub_rn kernelsmith_dsub_rn
#define __dmul_rn kernelsmith_dmul_rn
#define __fsqrt_rn kernelsmith_fsqrt_rn
#define __frsqrt_rn kernelsmith_frsqrt_rn
#define __saturatef kernelsmith_saturatef

// CUDA never merges one of these into a fused multiply-add, which is why sources call them.
#define KERNELSMITH_UNFUSED(name, Float, operation)        \
    KERNELSMITH_FUNCTION Float name(Float a, Float b) {    \
        _Pragma("clang fp contract(off)")                  \
        return a operation b;                              \
    }
KERNELSMITH_UNFUSED(__fadd_rn, float, +)
KERNELSMITH_UNFUSED(__fsub_rn, float, -)
KERNELSMITH_UNFUSED(__fmul_rn, float, *)
KERNELSMITH_UNFUSED(__dadd_rn, double, +)
KERNELSMITH_UNFUSED(__dsub_rn, double, -)
KERNELSMITH_UNFUSED(__dmul_rn, double, *)

// clang's are approximations.
KERNELSMITH_FUNCTION float __fsqrt_rn(float value) { return __builtin_sqrtf(value); }
KERNELSMITH_FUNCTION float __frsqrt_rn(float value) { return (float)(1 / __builtin_sqrt(value)); }

// A NaN gives 0.
KERNELSMITH_FUNCTION float __saturatef(float value) { return value > 1 ? 1 : value > 0 ? value : 0; }

KERNELSMITH_FUNCTION float __fmaf_ieee_rn(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

__device__ inline float __tanhf(float value) { return tanhf(value); }

// CUDA overloads these for `float`. clang does not, and so would compute all around them in `double`.
#define KERNELSMITH_FOR_FLOAT(name) \
    template <int = 0>              \
    __device__ inline float name(float value) { return name##f(value); }
KERNELSMITH_FOR_FLOAT(rsqrt)
KERNELSMITH_FOR_FLOAT(rcbrt)
KERNELSMITH_FOR_FLOAT(exp10)
KERNELSMITH_FOR_FLOAT(sinpi)
KERNELSMITH_FOR_FLOAT(cospi)
KERNELSMITH_FOR_FLOAT(erfinv)
KERNELSMITH_FOR_FLOAT(erfcinv)
KERNELSMITH_FOR_FLOAT(erfcx)
KERNELSMITH_FOR_FLOAT(normcdf)
KERNELSMITH_FOR_FLOAT(normcdfinv)
KERNELSMITH_FOR_FLOAT(j0)
KERNELSMITH_FOR_FLOAT(j1)
KERNELSMITH_FOR_FLOAT(y0)
KERNELSMITH_FOR_FLOAT(y1)
KERNELSMITH_FOR_FLOAT(cyl_bessel_i0)
KERNELSMITH_FOR_FLOAT(cyl_bessel_i1)
template <int = 0>
__device__ inline void sincos(float value, float *sine, float *cosine) { sincosf(value, sine, cosine); }
template <int = 0>
__device__ inline void sincospi(float value, float *sine, float *cosine) { sincospif(value, sine, cosine); }
