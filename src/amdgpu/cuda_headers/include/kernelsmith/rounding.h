// Rounding to narrower floats and to integers, in each of CUDA's four modes.
#pragma once

// Calls a macro once for each mode, by the suffix that CUDA's names have.
#define KERNELSMITH_EACH_ROUNDING(macro) macro(_rn) macro(_rz) macro(_ru) macro(_rd)

namespace kernelsmith {

// To the nearest with ties to even, towards zero, up, and down.
enum Rounding { _rn, _rz, _ru, _rd };

template <class To, class From>
KERNELSMITH_FUNCTION To bit_cast(From value) {
    return __builtin_bit_cast(To, value);
}

// The bits of a value without its sign, in a format whose exponent has no upper limit. The value is no NaN.
KERNELSMITH_FUNCTION unsigned long long round_magnitude(double value, int mantissa_bits, int bias, Rounding mode) {
    const unsigned long long bits = bit_cast<unsigned long long>(value);
    const bool is_negative = bits >> 63;
    const int wide_exponent = bits >> 52 & 0x7ff;
    const unsigned long long significand = (bits & ((1ull << 52) - 1)) | (wide_exponent ? 1ull << 52 : 0);

    int exponent = wide_exponent - 1023 + bias;
    int dropped_bits = 52 - mantissa_bits;
    if (exponent < 1) {
        // A subnormal result keeps fewer bits. With 54 dropped, all that is left is below a half.
        dropped_bits += 1 - exponent;
        if (dropped_bits > 54) dropped_bits = 54;
        exponent = 1;
    }
    const unsigned long long kept = significand >> dropped_bits;
    const unsigned long long rest = significand - (kept << dropped_bits);
    const unsigned long long tie = 1ull << (dropped_bits - 1);

    bool grows = rest != 0 && mode == (is_negative ? _rd : _ru);
    if (mode == _rn) grows = rest > tie || (rest == tie && kept % 2 == 1);
    // The significand's leading bit adds one to the exponent, and so does a carry out of it.
    return ((unsigned long long)(exponent - 1) << mantissa_bits) + kept + grows;
}

// The bits of a value in a format of IEEE 754's kind. A NaN becomes CUDA's, which has every bit but the sign.
KERNELSMITH_FUNCTION unsigned round_float(double value, int exponent_bits, int mantissa_bits, Rounding mode) {
    const unsigned sign = 1u << (exponent_bits + mantissa_bits);
    if (__builtin_isnan(value)) return sign - 1;

    const bool is_negative = __builtin_signbit(value);
    const unsigned infinity = sign - (1u << mantissa_bits);
    const int bias = (1 << (exponent_bits - 1)) - 1;
    unsigned long long magnitude = round_magnitude(value, mantissa_bits, bias, mode);
    if (magnitude >= infinity) {
        const bool overflows = __builtin_isinf(value) || mode == _rn || mode == (is_negative ? _rd : _ru);
        magnitude = overflows ? infinity : infinity - 1;
    }
    return (is_negative ? sign : 0) | (unsigned)magnitude;
}

// A double that rounds to any narrower format as the integer itself would.
//
// Rounding twice can give another result. So bits that a double has no room for only set its last one.
KERNELSMITH_FUNCTION double widen(unsigned long long value) {
    if (value >> 53 == 0) return (double)value;
    const unsigned long long lost = value & 0x7ff;
    return (double)((value - lost) | (lost ? 0x800 : 0));
}

KERNELSMITH_FUNCTION double widen(long long value) {
    return value < 0 ? -widen(0 - (unsigned long long)value) : widen((unsigned long long)value);
}

// `a * b + c` in the same way. The product of two floats is exact in a double.
KERNELSMITH_FUNCTION double wide_fma(float a, float b, float c) {
#pragma clang fp reassociate(off)
    const double product = (double)a * b;
    const double sum = product + c;
    const double part_of_c = sum - product;
    const double lost = (product - (sum - part_of_c)) + (c - part_of_c);
    const unsigned long long bits = bit_cast<unsigned long long>(sum);
    if (!__builtin_isfinite(sum) || lost == 0 || bits % 2 == 1) return sum;
    return bit_cast<double>((lost > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

// CUDA gives the nearest integer that fits, where a plain cast is undefined.
template <class Integer, class Float>
KERNELSMITH_FUNCTION Integer round_integer(Float value, Rounding mode) {
    constexpr bool is_signed = Integer(-1) < 0;
    constexpr unsigned long long top_bit = 1ull << (8 * sizeof(Integer) - 1);
    constexpr Integer least = is_signed ? Integer(top_bit) : 0;
    constexpr Integer most = Integer(~least);
    if (__builtin_isnan(value)) return sizeof(Integer) == 8 || sizeof(Float) == 8 ? Integer(top_bit) : 0;

    if (mode == _rn) value = __builtin_elementwise_rint(value);
    if (mode == _ru) value = __builtin_elementwise_ceil(value);
    if (mode == _rd) value = __builtin_elementwise_floor(value);
    if (value <= Float(least)) return least;
    if (value >= Float(top_bit) * (is_signed ? 1 : 2)) return most;
    return Integer(value);
}

}  // namespace kernelsmith
