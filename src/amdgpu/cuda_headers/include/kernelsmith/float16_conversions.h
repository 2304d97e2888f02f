// The types of `float16.h`, and the conversions to and from them.

#ifndef KERNELSMITH_FLOAT16_HELPERS
#define KERNELSMITH_FLOAT16_HELPERS
namespace kernelsmith {

template <class Format>
KERNELSMITH_FUNCTION unsigned short narrow(double value, Rounding mode) {
    return round_float(value, Format::exponent_bits, Format::mantissa_bits, mode);
}

template <class Format>
KERNELSMITH_FUNCTION unsigned short narrow(float value, Rounding mode) {
    if (mode != _rn) return narrow<Format>((double)value, mode);
#ifdef __HIP_DEVICE_COMPILE__
    // LLVM would merge a product with this conversion into `a * b + 0`, which turns -0 into +0.
    if (!__builtin_constant_p(value)) __asm__("" : "+v"(value));
#endif
    return __builtin_isnan(value) ? 0x7fff : Format::from_float(value);
}

template <class Format, class Integer>
KERNELSMITH_FUNCTION unsigned short narrow(Integer value, Rounding mode) {
    // A float holds these exactly, and is quicker.
    const float quick = (float)value;
    if (mode == _rn && __builtin_fabsf(quick) < 1 << 24) return Format::from_float(quick);
    return narrow<Format>(value < 0 ? widen((long long)value) : widen((unsigned long long)value), mode);
}

}  // namespace kernelsmith
#endif

struct alignas(2) KERNELSMITH_ONE {
    unsigned short __x;

    KERNELSMITH_ONE() = default;
    KERNELSMITH_FUNCTION constexpr KERNELSMITH_ONE(const KERNELSMITH_RAW &raw) : __x(raw.x) {}
    KERNELSMITH_FUNCTION operator KERNELSMITH_RAW() const { return {__x}; }

    // A `volatile` one, as in shared memory, is copied by way of its bits.
    KERNELSMITH_FUNCTION operator KERNELSMITH_RAW() const volatile { return {__x}; }
    KERNELSMITH_FUNCTION KERNELSMITH_ONE &operator=(const KERNELSMITH_RAW &raw) {
        __x = raw.x;
        return *this;
    }
    KERNELSMITH_FUNCTION volatile KERNELSMITH_ONE &operator=(const KERNELSMITH_RAW &raw) volatile {
        __x = raw.x;
        return *this;
    }

#ifdef KERNELSMITH_HAS_CONVERSIONS
#define KERNELSMITH_FROM(Number) \
    KERNELSMITH_FUNCTION KERNELSMITH_ONE(Number value) : __x(kernelsmith::narrow<KERNELSMITH_FORMAT>(value, kernelsmith::_rn)) {}
#define KERNELSMITH_TO(Integer)                                                                           \
    KERNELSMITH_FUNCTION operator Integer() const {                                                       \
        return kernelsmith::round_integer<Integer>(KERNELSMITH_FORMAT::to_float(__x), kernelsmith::_rz);  \
    }
#define KERNELSMITH_FROM_AND_TO(Signed) \
    KERNELSMITH_FROM(Signed) KERNELSMITH_FROM(unsigned Signed) KERNELSMITH_TO(Signed) KERNELSMITH_TO(unsigned Signed)
    KERNELSMITH_FROM(float)
    KERNELSMITH_FROM(double)
    KERNELSMITH_FROM_AND_TO(short)
    KERNELSMITH_FROM_AND_TO(int)
    KERNELSMITH_FROM_AND_TO(long)
    KERNELSMITH_FROM_AND_TO(long long)
    KERNELSMITH_TO(char)
    KERNELSMITH_TO(signed char)
    KERNELSMITH_TO(unsigned char)
    KERNELSMITH_FUNCTION operator float() const { return KERNELSMITH_FORMAT::to_float(__x); }
    KERNELSMITH_FUNCTION constexpr operator bool() const { return (__x & 0x7fff) != 0; }
#endif

    // From the other type of 16 bits.
    template <class Other, class = typename Other::KernelsmithFormat>
    KERNELSMITH_FUNCTION explicit KERNELSMITH_ONE(Other other)
        : __x(kernelsmith::narrow<KERNELSMITH_FORMAT>(Other::KernelsmithFormat::to_float(other.__x), kernelsmith::_rn)) {}
    typedef KERNELSMITH_FORMAT KernelsmithFormat;
};

struct alignas(4) KERNELSMITH_PAIR {
    KERNELSMITH_ONE x, y;

    KERNELSMITH_PAIR() = default;
    KERNELSMITH_FUNCTION constexpr KERNELSMITH_PAIR(const KERNELSMITH_ONE &low, const KERNELSMITH_ONE &high) : x(low), y(high) {}
    KERNELSMITH_FUNCTION constexpr KERNELSMITH_PAIR(const KERNELSMITH_RAW_PAIR &raw)
        : x(KERNELSMITH_RAW{raw.x}), y(KERNELSMITH_RAW{raw.y}) {}
    KERNELSMITH_FUNCTION operator KERNELSMITH_RAW_PAIR() const { return {x.__x, y.__x}; }
};

// Bits.
KERNELSMITH_FUNCTION KERNELSMITH_ONE KERNELSMITH_NAME(__ushort_as_, )(unsigned short bits) { return KERNELSMITH_RAW{bits}; }
KERNELSMITH_FUNCTION KERNELSMITH_ONE KERNELSMITH_NAME(__short_as_, )(short bits) { return KERNELSMITH_RAW{(unsigned short)bits}; }
KERNELSMITH_FUNCTION unsigned short KERNELSMITH_NAME(__, _as_ushort)(KERNELSMITH_ONE value) { return value.__x; }
KERNELSMITH_FUNCTION short KERNELSMITH_NAME(__, _as_short)(KERNELSMITH_ONE value) { return value.__x; }

// Numbers.
#define KERNELSMITH_NARROW(function, Number, mode)                                                         \
    KERNELSMITH_FUNCTION KERNELSMITH_ONE function(Number value) {                                          \
        return KERNELSMITH_RAW{kernelsmith::narrow<KERNELSMITH_FORMAT>(value, kernelsmith::mode)};         \
    }
#define KERNELSMITH_ROUND(function, Integer, mode)                                                                 \
    KERNELSMITH_FUNCTION Integer function(KERNELSMITH_ONE value) {                                                 \
        return kernelsmith::round_integer<Integer>(KERNELSMITH_FORMAT::to_float(value.__x), kernelsmith::mode);    \
    }
#define KERNELSMITH_BOTH_WAYS(name, Integer, mode)                          \
    KERNELSMITH_NARROW(KERNELSMITH_NAME(__##name##2, mode), Integer, mode)  \
    KERNELSMITH_ROUND(KERNELSMITH_NAME(__, 2##name##mode), Integer, mode)
#define KERNELSMITH_IN_MODE(mode)                                        \
    KERNELSMITH_NARROW(KERNELSMITH_NAME(__float2, mode), float, mode)    \
    KERNELSMITH_BOTH_WAYS(short, short, mode)                            \
    KERNELSMITH_BOTH_WAYS(ushort, unsigned short, mode)                  \
    KERNELSMITH_BOTH_WAYS(int, int, mode)                                \
    KERNELSMITH_BOTH_WAYS(uint, unsigned, mode)                          \
    KERNELSMITH_BOTH_WAYS(ll, long long, mode)                           \
    KERNELSMITH_BOTH_WAYS(ull, unsigned long long, mode)
KERNELSMITH_EACH_ROUNDING(KERNELSMITH_IN_MODE)
KERNELSMITH_NARROW(KERNELSMITH_NAME(__float2, ), float, _rn)
KERNELSMITH_NARROW(KERNELSMITH_NAME(__double2, ), double, _rn)
KERNELSMITH_ROUND(KERNELSMITH_NAME(__, 2char_rz), signed char, _rz)
KERNELSMITH_ROUND(KERNELSMITH_NAME(__, 2uchar_rz), unsigned char, _rz)
KERNELSMITH_FUNCTION float KERNELSMITH_NAME(__, 2float)(KERNELSMITH_ONE value) { return KERNELSMITH_FORMAT::to_float(value.__x); }

// Pairs.
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(make_, 2)(KERNELSMITH_ONE x, KERNELSMITH_ONE y) { return {x, y}; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__halves2, 2)(KERNELSMITH_ONE x, KERNELSMITH_ONE y) { return {x, y}; }
KERNELSMITH_FUNCTION KERNELSMITH_ONE KERNELSMITH_NAME(__low2, )(KERNELSMITH_PAIR pair) { return pair.x; }
KERNELSMITH_FUNCTION KERNELSMITH_ONE KERNELSMITH_NAME(__high2, )(KERNELSMITH_PAIR pair) { return pair.y; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__low2, 2)(KERNELSMITH_PAIR pair) { return {pair.x, pair.x}; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__high2, 2)(KERNELSMITH_PAIR pair) { return {pair.y, pair.y}; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__lows2, 2)(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) { return {a.x, b.x}; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__highs2, 2)(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) { return {a.y, b.y}; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR __lowhigh2highlow(KERNELSMITH_PAIR pair) { return {pair.y, pair.x}; }
KERNELSMITH_FUNCTION float __low2float(KERNELSMITH_PAIR pair) { return KERNELSMITH_FORMAT::to_float(pair.x.__x); }
KERNELSMITH_FUNCTION float __high2float(KERNELSMITH_PAIR pair) { return KERNELSMITH_FORMAT::to_float(pair.y.__x); }
KERNELSMITH_FUNCTION float2 KERNELSMITH_NAME(__, 22float2)(KERNELSMITH_PAIR pair) { return {__low2float(pair), __high2float(pair)}; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__floats2, 2_rn)(float x, float y) {
    return {KERNELSMITH_NAME(__float2, )(x), KERNELSMITH_NAME(__float2, )(y)};
}
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__float2, 2_rn)(float x) { return KERNELSMITH_NAME(__floats2, 2_rn)(x, x); }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR KERNELSMITH_NAME(__float22, 2_rn)(float2 pair) {
    return KERNELSMITH_NAME(__floats2, 2_rn)(pair.x, pair.y);
}

KERNELSMITH_SHUFFLES(KERNELSMITH_ONE)
KERNELSMITH_SHUFFLES(KERNELSMITH_PAIR)
