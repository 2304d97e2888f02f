// The SIMD intrinsics, which take a word as two halves or four bytes, and the dot products of bytes.
#pragma once

namespace kernelsmith {

// One part of a word, with the sign of its type.
template <class Part>
KERNELSMITH_FUNCTION int part_of(unsigned word, int index) {
    return (Part)(word >> 8 * sizeof(Part) * index);
}

template <class Part>
KERNELSMITH_FUNCTION int saturate(int value) {
    constexpr int range = 1 << 8 * sizeof(Part);
    constexpr int least = Part(-1) < 0 ? -range / 2 : 0;
    constexpr int most = least + range - 1;
    return value < least ? least : value > most ? most : value;
}

// Applies an operation to each pair of parts. A result that does not fit wraps around.
template <class Part, class Operation>
KERNELSMITH_FUNCTION unsigned each_part(unsigned first, unsigned second, Operation operation) {
    constexpr int bits = 8 * sizeof(Part);
    unsigned result = 0;
    for (int index = 0; index < 32 / bits; index++) {
        const unsigned part = operation(part_of<Part>(first, index), part_of<Part>(second, index));
        result |= (part & ((1u << bits) - 1)) << bits * index;
    }
    return result;
}

template <class Part>
KERNELSMITH_FUNCTION unsigned sum_of_parts(unsigned word) {
    unsigned sum = 0;
    for (int index = 0; index < int(4 / sizeof(Part)); index++) sum += part_of<Part>(word, index);
    return sum;
}

// Each part of `first` times a byte of `bytes`, from the byte at `start` on.
template <class Part, class Byte>
KERNELSMITH_FUNCTION unsigned dot(unsigned first, unsigned bytes, int start, unsigned sum) {
    for (int index = 0; index < int(4 / sizeof(Part)); index++) {
        sum += part_of<Part>(first, index) * part_of<Byte>(bytes, start + index);
    }
    return sum;
}

}  // namespace kernelsmith

// The expression has the parts `a` and `b`, and their type `Part`.
#define KERNELSMITH_SIMD_OF(name, Type, expression)                                                     \
    KERNELSMITH_FUNCTION unsigned name(unsigned first, unsigned second) {                               \
        typedef Type Part;                                                                              \
        return kernelsmith::each_part<Part>(first, second, [](int a, int b) { return expression; });    \
    }
#define KERNELSMITH_SIMD(name, sign, expression)               \
    KERNELSMITH_SIMD_OF(__v##name##2, sign short, expression)  \
    KERNELSMITH_SIMD_OF(__v##name##4, sign char, expression)
#define KERNELSMITH_SIMD_EITHER_SIGN(name, expression)    \
    KERNELSMITH_SIMD(name##s, signed, expression)         \
    KERNELSMITH_SIMD(name##u, unsigned, expression)

KERNELSMITH_SIMD(add, unsigned, a + b)
KERNELSMITH_SIMD(sub, unsigned, a - b)
KERNELSMITH_SIMD(addss, signed, kernelsmith::saturate<Part>(a + b))
KERNELSMITH_SIMD(subss, signed, kernelsmith::saturate<Part>(a - b))
KERNELSMITH_SIMD(addus, unsigned, kernelsmith::saturate<Part>(a + b))
KERNELSMITH_SIMD(subus, unsigned, kernelsmith::saturate<Part>(a - b))
KERNELSMITH_SIMD(haddu, unsigned, (a + b) >> 1)
// A tie goes away from zero.
KERNELSMITH_SIMD_EITHER_SIGN(avg, (a + b + (a + b >= 0)) >> 1)
KERNELSMITH_SIMD_EITHER_SIGN(absdiff, a > b ? a - b : b - a)
KERNELSMITH_SIMD_EITHER_SIGN(max, a > b ? a : b)
KERNELSMITH_SIMD_EITHER_SIGN(min, a < b ? a : b)

// Where a comparison holds, `cmp` sets every bit of the part, and `set` only the last.
KERNELSMITH_SIMD(cmpeq, unsigned, -(a == b))
KERNELSMITH_SIMD(cmpne, unsigned, -(a != b))
KERNELSMITH_SIMD_EITHER_SIGN(cmplt, -(a < b))
KERNELSMITH_SIMD_EITHER_SIGN(cmple, -(a <= b))
KERNELSMITH_SIMD_EITHER_SIGN(cmpgt, -(a > b))
KERNELSMITH_SIMD_EITHER_SIGN(cmpge, -(a >= b))
KERNELSMITH_SIMD(seteq, unsigned, a == b)
KERNELSMITH_SIMD(setne, unsigned, a != b)
KERNELSMITH_SIMD_EITHER_SIGN(setlt, a < b)
KERNELSMITH_SIMD_EITHER_SIGN(setle, a <= b)
KERNELSMITH_SIMD_EITHER_SIGN(setgt, a > b)
KERNELSMITH_SIMD_EITHER_SIGN(setge, a >= b)

#define KERNELSMITH_SIMD_DERIVED(count, Unsigned)                                                              \
    KERNELSMITH_FUNCTION unsigned __vneg##count(unsigned a) { return __vsub##count(0, a); }                    \
    KERNELSMITH_FUNCTION unsigned __vnegss##count(unsigned a) { return __vsubss##count(0, a); }                \
    KERNELSMITH_FUNCTION unsigned __vabs##count(unsigned a) { return __vabsdiffs##count(a, 0); }               \
    KERNELSMITH_FUNCTION unsigned __vabsss##count(unsigned a) { return __vmaxs##count(a, __vnegss##count(a)); } \
    KERNELSMITH_FUNCTION unsigned __vsads##count(unsigned a, unsigned b) {                                     \
        return kernelsmith::sum_of_parts<Unsigned>(__vabsdiffs##count(a, b));                                  \
    }                                                                                                          \
    KERNELSMITH_FUNCTION unsigned __vsadu##count(unsigned a, unsigned b) {                                     \
        return kernelsmith::sum_of_parts<Unsigned>(__vabsdiffu##count(a, b));                                  \
    }
KERNELSMITH_SIMD_DERIVED(2, unsigned short)
KERNELSMITH_SIMD_DERIVED(4, unsigned char)

#define KERNELSMITH_DOT(name, Part, start, sign, First, Second)                                                \
    KERNELSMITH_FUNCTION sign int name(sign int a, sign int b, sign int sum) {                                 \
        return kernelsmith::dot<sign Part, sign char>(a, b, start, sum);                                       \
    }                                                                                                          \
    KERNELSMITH_FUNCTION sign int name(First a, Second b, sign int sum) {                                      \
        return name(kernelsmith::bit_cast<sign int>(a), kernelsmith::bit_cast<sign int>(b), sum);              \
    }
KERNELSMITH_DOT(__dp4a, char, 0, signed, char4, char4)
KERNELSMITH_DOT(__dp4a, char, 0, unsigned, uchar4, uchar4)
KERNELSMITH_DOT(__dp2a_lo, short, 0, signed, short2, char4)
KERNELSMITH_DOT(__dp2a_lo, short, 0, unsigned, ushort2, uchar4)
KERNELSMITH_DOT(__dp2a_hi, short, 2, signed, short2, char4)
KERNELSMITH_DOT(__dp2a_hi, short, 2, unsigned, ushort2, uchar4)
