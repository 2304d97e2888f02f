// Arithmetic, comparisons and mathematical functions for the types of `float16.h`.
//
// Most go through `float`. It has over twice the digits, so a sum, a product, a quotient or a root that is rounded
// to it first still gives the same result.

// The expression has the arguments as the floats `a` and `b`.
#define KERNELSMITH_UNARY(name, pair_name, expression)                                                             \
    KERNELSMITH_FUNCTION KERNELSMITH_ONE name(KERNELSMITH_ONE first) {                                             \
        const float a = KERNELSMITH_FORMAT::to_float(first.__x);                                                   \
        return KERNELSMITH_RAW{KERNELSMITH_FORMAT::from_float(expression)};                                        \
    }                                                                                                              \
    KERNELSMITH_FUNCTION KERNELSMITH_PAIR pair_name(KERNELSMITH_PAIR a) { return {name(a.x), name(a.y)}; }
#define KERNELSMITH_BINARY(name, pair_name, expression)                                                            \
    KERNELSMITH_FUNCTION KERNELSMITH_ONE name(KERNELSMITH_ONE first, KERNELSMITH_ONE second) {                     \
        const float a = KERNELSMITH_FORMAT::to_float(first.__x), b = KERNELSMITH_FORMAT::to_float(second.__x);     \
        return KERNELSMITH_RAW{KERNELSMITH_FORMAT::from_float(expression)};                                        \
    }                                                                                                              \
    KERNELSMITH_FUNCTION KERNELSMITH_PAIR pair_name(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) {                      \
        return {name(a.x, b.x), name(a.y, b.y)};                                                                   \
    }

KERNELSMITH_UNARY(__habs, __habs2, __builtin_fabsf(a))
KERNELSMITH_UNARY(__hneg, __hneg2, -a)
KERNELSMITH_UNARY(hceil, h2ceil, __builtin_ceilf(a))
KERNELSMITH_UNARY(hfloor, h2floor, __builtin_floorf(a))
KERNELSMITH_UNARY(hrint, h2rint, __builtin_rintf(a))
KERNELSMITH_UNARY(htrunc, h2trunc, __builtin_truncf(a))
KERNELSMITH_UNARY(hrcp, h2rcp, 1 / a)
KERNELSMITH_UNARY(hsqrt, h2sqrt, __builtin_sqrtf(a))
KERNELSMITH_UNARY(hrsqrt, h2rsqrt, 1 / __builtin_sqrtf(a))
KERNELSMITH_UNARY(hsin, h2sin, sinf(a))
KERNELSMITH_UNARY(hcos, h2cos, cosf(a))
KERNELSMITH_UNARY(htanh, h2tanh, tanhf(a))
KERNELSMITH_UNARY(hexp, h2exp, expf(a))
KERNELSMITH_UNARY(hexp2, h2exp2, exp2f(a))
KERNELSMITH_UNARY(hexp10, h2exp10, powf(10, a))
KERNELSMITH_UNARY(hlog, h2log, logf(a))
KERNELSMITH_UNARY(hlog2, h2log2, log2f(a))
KERNELSMITH_UNARY(hlog10, h2log10, log10f(a))

KERNELSMITH_BINARY(__hadd, __hadd2, a + b)
KERNELSMITH_BINARY(__hsub, __hsub2, a - b)
KERNELSMITH_BINARY(__hmul, __hmul2, a * b)
KERNELSMITH_BINARY(__hdiv, __h2div, a / b)
KERNELSMITH_BINARY(__hadd_rn, __hadd2_rn, __fadd_rn(a, b))
KERNELSMITH_BINARY(__hsub_rn, __hsub2_rn, __fsub_rn(a, b))
KERNELSMITH_BINARY(__hmul_rn, __hmul2_rn, __fmul_rn(a, b))
KERNELSMITH_BINARY(__hadd_sat, __hadd2_sat, __saturatef(a + b))
KERNELSMITH_BINARY(__hsub_sat, __hsub2_sat, __saturatef(a - b))
KERNELSMITH_BINARY(__hmul_sat, __hmul2_sat, __saturatef(a * b))

// +0 counts as greater than -0. A NaN yields to a number, but wins in the forms that end in `_nan`.
#define KERNELSMITH_GREATER (a > b || __builtin_isnan(b) || (a == b && __builtin_signbit(b)) ? a : b)
#define KERNELSMITH_LESSER (a < b || __builtin_isnan(b) || (a == b && __builtin_signbit(a)) ? a : b)
KERNELSMITH_BINARY(__hmax, __hmax2, KERNELSMITH_GREATER)
KERNELSMITH_BINARY(__hmin, __hmin2, KERNELSMITH_LESSER)
KERNELSMITH_BINARY(__hmax_nan, __hmax2_nan, __builtin_isunordered(a, b) ? __builtin_nanf("") : KERNELSMITH_GREATER)
KERNELSMITH_BINARY(__hmin_nan, __hmin2_nan, __builtin_isunordered(a, b) ? __builtin_nanf("") : KERNELSMITH_LESSER)

// The expression has the rounded `a * b + c` as the float `sum`.
#define KERNELSMITH_FMA(name, pair_name, expression)                                                               \
    KERNELSMITH_FUNCTION KERNELSMITH_ONE name(KERNELSMITH_ONE a, KERNELSMITH_ONE b, KERNELSMITH_ONE c) {           \
        typedef KERNELSMITH_FORMAT Format;                                                                         \
        const unsigned short bits = Format::fma(Format::to_float(a.__x), Format::to_float(b.__x), Format::to_float(c.__x)); \
        const float sum = Format::to_float(bits);                                                                  \
        return KERNELSMITH_RAW{Format::from_float(expression)};                                                    \
    }                                                                                                              \
    KERNELSMITH_FUNCTION KERNELSMITH_PAIR pair_name(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b, KERNELSMITH_PAIR c) {  \
        return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};                                                         \
    }
KERNELSMITH_FMA(__hfma, __hfma2, sum)
KERNELSMITH_FMA(__hfma_sat, __hfma2_sat, __saturatef(sum))
KERNELSMITH_FMA(__hfma_relu, __hfma2_relu, sum <= 0 ? 0 : sum)

// For pairs, a comparison gives 1.0 or 0.0 in each half, or a mask, or whether it holds in both.
#define KERNELSMITH_COMPARISON(name, expression)                                                                   \
    KERNELSMITH_FUNCTION bool __h##name(KERNELSMITH_ONE first, KERNELSMITH_ONE second) {                           \
        const float a = KERNELSMITH_FORMAT::to_float(first.__x), b = KERNELSMITH_FORMAT::to_float(second.__x);     \
        return expression;                                                                                         \
    }                                                                                                              \
    KERNELSMITH_FUNCTION KERNELSMITH_PAIR __h##name##2(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) {                   \
        return KERNELSMITH_NAME(__floats2, 2_rn)(__h##name(a.x, b.x), __h##name(a.y, b.y));                        \
    }                                                                                                              \
    KERNELSMITH_FUNCTION unsigned __h##name##2_mask(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) {                      \
        return (__h##name(a.x, b.x) ? 0xffff : 0) | (__h##name(a.y, b.y) ? 0xffff0000 : 0);                        \
    }                                                                                                              \
    KERNELSMITH_FUNCTION bool __hb##name##2(KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) {                              \
        return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                                         \
    }
// With a NaN, the plain form is false, and the one that ends in `u` is true.
#define KERNELSMITH_COMPARISONS(name, operation)                                   \
    KERNELSMITH_COMPARISON(name, !__builtin_isunordered(a, b) && a operation b)    \
    KERNELSMITH_COMPARISON(name##u, __builtin_isunordered(a, b) || a operation b)
KERNELSMITH_COMPARISONS(eq, ==)
KERNELSMITH_COMPARISONS(ne, !=)
KERNELSMITH_COMPARISONS(lt, <)
KERNELSMITH_COMPARISONS(le, <=)
KERNELSMITH_COMPARISONS(gt, >)
KERNELSMITH_COMPARISONS(ge, >=)

KERNELSMITH_FUNCTION bool __hisnan(KERNELSMITH_ONE a) { return __hneu(a, a); }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR __hisnan2(KERNELSMITH_PAIR a) { return __hneu2(a, a); }
KERNELSMITH_FUNCTION int __hisinf(KERNELSMITH_ONE a) { return __builtin_isinf_sign(KERNELSMITH_FORMAT::to_float(a.__x)); }

#define KERNELSMITH_OPERATOR(Value, operation, function)                                                           \
    KERNELSMITH_FUNCTION Value operator operation(const Value &a, const Value &b) { return function(a, b); }       \
    KERNELSMITH_FUNCTION Value &operator operation##=(Value &a, const Value &b) { return a = function(a, b); }
#define KERNELSMITH_RELATION(Value, operation, function) \
    KERNELSMITH_FUNCTION bool operator operation(const Value &a, const Value &b) { return function(a, b); }
#define KERNELSMITH_STEP(Value, operation, step)                                                                   \
    KERNELSMITH_FUNCTION Value &operator operation(Value &a) { return a += step; }                                 \
    KERNELSMITH_FUNCTION Value operator operation(Value &a, int) {                                                 \
        const Value old = a;                                                                                       \
        a += step;                                                                                                 \
        return old;                                                                                                \
    }

#ifdef KERNELSMITH_HAS_OPERATORS
KERNELSMITH_OPERATOR(KERNELSMITH_ONE, +, __hadd)
KERNELSMITH_OPERATOR(KERNELSMITH_ONE, -, __hsub)
KERNELSMITH_OPERATOR(KERNELSMITH_ONE, *, __hmul)
KERNELSMITH_OPERATOR(KERNELSMITH_ONE, /, __hdiv)
KERNELSMITH_RELATION(KERNELSMITH_ONE, ==, __heq)
KERNELSMITH_RELATION(KERNELSMITH_ONE, !=, __hneu)
KERNELSMITH_RELATION(KERNELSMITH_ONE, <, __hlt)
KERNELSMITH_RELATION(KERNELSMITH_ONE, <=, __hle)
KERNELSMITH_RELATION(KERNELSMITH_ONE, >, __hgt)
KERNELSMITH_RELATION(KERNELSMITH_ONE, >=, __hge)
KERNELSMITH_STEP(KERNELSMITH_ONE, ++, KERNELSMITH_NAME(__float2, )(1))
KERNELSMITH_STEP(KERNELSMITH_ONE, --, KERNELSMITH_NAME(__float2, )(-1))
KERNELSMITH_FUNCTION KERNELSMITH_ONE operator+(const KERNELSMITH_ONE &a) { return a; }
KERNELSMITH_FUNCTION KERNELSMITH_ONE operator-(const KERNELSMITH_ONE &a) { return __hneg(a); }
#endif

#ifdef KERNELSMITH_HAS_PAIR_OPERATORS
KERNELSMITH_OPERATOR(KERNELSMITH_PAIR, +, __hadd2)
KERNELSMITH_OPERATOR(KERNELSMITH_PAIR, -, __hsub2)
KERNELSMITH_OPERATOR(KERNELSMITH_PAIR, *, __hmul2)
KERNELSMITH_OPERATOR(KERNELSMITH_PAIR, /, __h2div)
// As in CUDA, each must hold in both halves, even `!=`.
KERNELSMITH_RELATION(KERNELSMITH_PAIR, ==, __hbeq2)
KERNELSMITH_RELATION(KERNELSMITH_PAIR, !=, __hbneu2)
KERNELSMITH_RELATION(KERNELSMITH_PAIR, <, __hblt2)
KERNELSMITH_RELATION(KERNELSMITH_PAIR, <=, __hble2)
KERNELSMITH_RELATION(KERNELSMITH_PAIR, >, __hbgt2)
KERNELSMITH_RELATION(KERNELSMITH_PAIR, >=, __hbge2)
KERNELSMITH_STEP(KERNELSMITH_PAIR, ++, KERNELSMITH_NAME(__float2, 2_rn)(1))
KERNELSMITH_STEP(KERNELSMITH_PAIR, --, KERNELSMITH_NAME(__float2, 2_rn)(-1))
KERNELSMITH_FUNCTION KERNELSMITH_PAIR operator+(const KERNELSMITH_PAIR &a) { return a; }
KERNELSMITH_FUNCTION KERNELSMITH_PAIR operator-(const KERNELSMITH_PAIR &a) { return __hneg2(a); }
#endif

KERNELSMITH_FUNCTION KERNELSMITH_ONE atomicAdd(KERNELSMITH_ONE *address, KERNELSMITH_ONE value) {
    const auto add = [](KERNELSMITH_ONE a, KERNELSMITH_ONE b) { return __hadd(a, b); };
    return kernelsmith::atomic_add<unsigned short>(address, value, add);
}
KERNELSMITH_FUNCTION KERNELSMITH_PAIR atomicAdd(KERNELSMITH_PAIR *address, KERNELSMITH_PAIR value) {
    const auto add = [](KERNELSMITH_PAIR a, KERNELSMITH_PAIR b) { return __hadd2(a, b); };
    return kernelsmith::atomic_add<unsigned>(address, value, add);
}
