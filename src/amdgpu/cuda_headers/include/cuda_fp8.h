// The floats of 8 bits, in NVIDIA's encodings. Some AMD chips have instructions for others, so these use none.
#pragma once

#include <cuda_bf16.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

#ifdef __HIP__

KERNELSMITH_FUNCTION __nv_fp8_storage_t __nv_cvt_double_to_fp8(double value, __nv_saturation_t saturation,
                                                               __nv_fp8_interpretation_t format) {
    if (__builtin_isnan(value)) return 0x7f;
    const bool is_e4m3 = format == __NV_E4M3;
    const unsigned largest = is_e4m3 ? 0x7e : 0x7b;
    unsigned long long magnitude = kernelsmith::round_magnitude(value, is_e4m3 ? 3 : 2, is_e4m3 ? 7 : 15, kernelsmith::_rn);
    // After the largest number comes infinity in E5M2, and NaN in E4M3, which has no infinity.
    if (magnitude > largest) magnitude = saturation == __NV_SATFINITE ? largest : largest + 1;
    return (__builtin_signbit(value) ? 0x80 : 0) | magnitude;
}

KERNELSMITH_FUNCTION __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits, __nv_fp8_interpretation_t format) {
    const unsigned magnitude = bits & 0x7f;
    if (magnitude > (format == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
    // E5M2 is the upper byte of a half.
    if (format == __NV_E5M2) return {(unsigned short)(bits << 8)};
    // Read as a half, these bits have a bias that is too large by 8.
    const float scaled = kernelsmith::Binary16::to_float((bits & 0x80) << 8 | magnitude << 7);
    return {kernelsmith::Binary16::from_float(scaled * 256)};
}

KERNELSMITH_FUNCTION __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t bits, __nv_fp8_interpretation_t format) {
    return {__nv_cvt_fp8_to_halfraw(bits, format).x, __nv_cvt_fp8_to_halfraw(bits >> 8, format).x};
}

#define KERNELSMITH_TO_FP8(name, Value, expression)                                                               \
    KERNELSMITH_FUNCTION __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(Value value, __nv_saturation_t saturation,   \
                                                                     __nv_fp8_interpretation_t format) {          \
        return __nv_cvt_double_to_fp8(expression, saturation, format);                                            \
    }
KERNELSMITH_TO_FP8(float, float, value)
KERNELSMITH_TO_FP8(halfraw, __half_raw, __half2float(value))
KERNELSMITH_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __bfloat162float(value))

#define KERNELSMITH_TO_FP8X2(name, Pair)                                                                          \
    KERNELSMITH_FUNCTION __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Pair pair, __nv_saturation_t saturation, \
                                                                          __nv_fp8_interpretation_t format) {     \
        return __nv_cvt_##name##_to_fp8({pair.y}, saturation, format) << 8 |                                      \
               __nv_cvt_##name##_to_fp8({pair.x}, saturation, format);                                            \
    }
KERNELSMITH_TO_FP8X2(double, double2)
KERNELSMITH_TO_FP8X2(float, float2)
KERNELSMITH_TO_FP8X2(halfraw, __half2_raw)
KERNELSMITH_TO_FP8X2(bfloat16raw, __nv_bfloat162_raw)

// The types' constructors always saturate.
#define KERNELSMITH_FP8_FROM(Type, Value, expression, format) \
    KERNELSMITH_FUNCTION explicit Type(Value value) : __x(__nv_cvt_double_to_fp8(expression, __NV_SATFINITE, format)) {}
#define KERNELSMITH_FP8_TO(Integer)                                                    \
    KERNELSMITH_FUNCTION explicit operator Integer() const {                           \
        return kernelsmith::round_integer<Integer>(float(*this), kernelsmith::_rz);    \
    }
#define KERNELSMITH_FP8_INTEGERS(Type, Signed, format)            \
    KERNELSMITH_FP8_FROM(Type, Signed, value, format)             \
    KERNELSMITH_FP8_FROM(Type, unsigned Signed, value, format)    \
    KERNELSMITH_FP8_TO(Signed)                                    \
    KERNELSMITH_FP8_TO(unsigned Signed)

#define KERNELSMITH_FP8(Type, format)                                                                             \
    struct Type {                                                                                                 \
        __nv_fp8_storage_t __x;                                                                                   \
        Type() = default;                                                                                         \
        KERNELSMITH_FP8_FROM(Type, double, value, format)                                                         \
        KERNELSMITH_FP8_FROM(Type, float, value, format)                                                          \
        KERNELSMITH_FP8_FROM(Type, __half, __half2float(value), format)                                           \
        KERNELSMITH_FP8_FROM(Type, __nv_bfloat16, __bfloat162float(value), format)                                \
        KERNELSMITH_FUNCTION explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, format); }    \
        KERNELSMITH_FUNCTION explicit operator float() const { return __half2float(__nv_cvt_fp8_to_halfraw(__x, format)); } \
        KERNELSMITH_FUNCTION explicit operator double() const { return float(*this); }                            \
        KERNELSMITH_FUNCTION explicit operator __nv_bfloat16() const { return __float2bfloat16(float(*this)); }   \
        KERNELSMITH_FUNCTION explicit operator bool() const { return (__x & 0x7f) != 0; }                         \
        KERNELSMITH_FP8_INTEGERS(Type, short, format)                                                             \
        KERNELSMITH_FP8_INTEGERS(Type, int, format)                                                               \
        KERNELSMITH_FP8_INTEGERS(Type, long, format)                                                              \
        KERNELSMITH_FP8_INTEGERS(Type, long long, format)                                                         \
        KERNELSMITH_FP8_TO(char)                                                                                  \
        KERNELSMITH_FP8_TO(signed char)                                                                           \
        KERNELSMITH_FP8_TO(unsigned char)                                                                         \
    };

#define KERNELSMITH_FP8X2(Type, format)                                                                           \
    struct Type {                                                                                                 \
        __nv_fp8x2_storage_t __x;                                                                                 \
        Type() = default;                                                                                         \
        KERNELSMITH_FUNCTION explicit Type(double2 pair) : __x(__nv_cvt_double2_to_fp8x2(pair, __NV_SATFINITE, format)) {} \
        KERNELSMITH_FUNCTION explicit Type(float2 pair) : Type(double2{pair.x, pair.y}) {}                        \
        KERNELSMITH_FUNCTION explicit Type(__half2 pair) : Type(__half22float2(pair)) {}                          \
        KERNELSMITH_FUNCTION explicit Type(__nv_bfloat162 pair) : Type(__bfloat1622float2(pair)) {}               \
        KERNELSMITH_FUNCTION explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); } \
        KERNELSMITH_FUNCTION explicit operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); } \
    };

#define KERNELSMITH_FP8X4(Type, Pair, format)                                                                     \
    struct Type {                                                                                                 \
        __nv_fp8x4_storage_t __x;                                                                                 \
        Type() = default;                                                                                         \
        KERNELSMITH_FUNCTION explicit Type(double4 all) : Type(Pair(double2{all.x, all.y}), Pair(double2{all.z, all.w})) {} \
        KERNELSMITH_FUNCTION explicit Type(float4 all) : Type(double4{all.x, all.y, all.z, all.w}) {}             \
        KERNELSMITH_FUNCTION explicit Type(__half2 low, __half2 high) : Type(Pair(low), Pair(high)) {}            \
        KERNELSMITH_FUNCTION explicit Type(__nv_bfloat162 low, __nv_bfloat162 high) : Type(Pair(low), Pair(high)) {} \
        KERNELSMITH_FUNCTION explicit operator float4() const {                                                   \
            const float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format));                           \
            const float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format));                    \
            return {low.x, low.y, high.x, high.y};                                                                \
        }                                                                                                         \
                                                                                                                  \
      private:                                                                                                    \
        KERNELSMITH_FUNCTION Type(Pair low, Pair high) : __x((unsigned)high.__x << 16 | low.__x) {}               \
    };

KERNELSMITH_FP8(__nv_fp8_e4m3, __NV_E4M3)
KERNELSMITH_FP8(__nv_fp8_e5m2, __NV_E5M2)
KERNELSMITH_FP8X2(__nv_fp8x2_e4m3, __NV_E4M3)
KERNELSMITH_FP8X2(__nv_fp8x2_e5m2, __NV_E5M2)
KERNELSMITH_FP8X4(__nv_fp8x4_e4m3, __nv_fp8x2_e4m3, __NV_E4M3)
KERNELSMITH_FP8X4(__nv_fp8x4_e5m2, __nv_fp8x2_e5m2, __NV_E5M2)

#endif
