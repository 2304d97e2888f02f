// The warp functions. A warp has 32 lanes on every chip, so a wave of 64 is two warps that never see each other.
#pragma once

#include <kernelsmith/wave.h>

static constexpr int warpSize = 32;

namespace kernelsmith {

KERNELSMITH_FUNCTION unsigned lane_in_warp() { return lane_in_wave() % 32; }

// 0, or 32 for the second warp of a wave.
KERNELSMITH_FUNCTION unsigned start_of_warp() { return lane_in_wave() & 32; }

// The value that a lane of this warp passes.
template <class Value>
KERNELSMITH_FUNCTION Value warp_read(Value value, unsigned lane) {
    unsigned words[(sizeof(Value) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(Value));
    for (unsigned &word : words) word = wave_read(word, start_of_warp() + lane);
    __builtin_memcpy(&value, words, sizeof(Value));
    return value;
}

// A shuffle divides the warp into groups of `width` lanes. These give the lane that this one reads.
KERNELSMITH_FUNCTION unsigned lane_by_index(unsigned index, int width) {
    return (lane_in_warp() & -width) | (index & (width - 1));
}

KERNELSMITH_FUNCTION unsigned lane_below(unsigned distance, int width) {
    const unsigned lane = lane_in_warp();
    return (lane & (width - 1)) < distance % 32 ? lane : lane - distance % 32;
}

// A lane may read from an earlier group, but gets its own value in place of a later group's.
KERNELSMITH_FUNCTION unsigned unless_in_later_group(unsigned other, int width) {
    const unsigned lane = lane_in_warp();
    return other > (lane | (width - 1)) ? lane : other;
}

// Combines the values of the lanes in `mask`. Every lane takes all 32 turns, since the other warp's mask may differ.
template <class Value, class Operation>
KERNELSMITH_FUNCTION Value warp_reduce(unsigned mask, Value value, Operation operation) {
    Value result = value;
    for (unsigned lane = 0; lane < 32; lane++) {
        const Value other = warp_read(value, lane);
        if (mask >> lane & 1 && lane != lane_in_warp()) result = operation(result, other);
    }
    return result;
}

template <class Value>
KERNELSMITH_FUNCTION unsigned lanes_with_same_bits(unsigned mask, Value value) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(Value));
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < 32; lane++) lanes |= (unsigned)(warp_read(bits, lane) == bits) << lane;
    return lanes & mask;
}

}  // namespace kernelsmith

KERNELSMITH_FUNCTION void __syncwarp(unsigned = ~0u) { kernelsmith::wave_barrier(); }

KERNELSMITH_FUNCTION unsigned __ballot_sync(unsigned mask, int condition) {
    return (unsigned)(kernelsmith::wave_ballot(condition) >> kernelsmith::start_of_warp()) & mask;
}
KERNELSMITH_FUNCTION unsigned __activemask() { return __ballot_sync(~0u, true); }
KERNELSMITH_FUNCTION int __any_sync(unsigned mask, int condition) { return __ballot_sync(mask, condition) != 0; }
KERNELSMITH_FUNCTION int __all_sync(unsigned mask, int condition) { return __ballot_sync(mask, !condition) == 0; }
KERNELSMITH_FUNCTION int __uni_sync(unsigned mask, int condition) {
    const int is_true_in_all = __all_sync(mask, condition);
    const int is_true_in_any = __any_sync(mask, condition);
    return is_true_in_all == is_true_in_any;
}

#define KERNELSMITH_SHUFFLES(Value)                                                                                  \
    KERNELSMITH_FUNCTION Value __shfl_sync(unsigned, Value value, int index, int width = warpSize) {                 \
        return kernelsmith::warp_read(value, kernelsmith::lane_by_index(index, width));                              \
    }                                                                                                                \
    KERNELSMITH_FUNCTION Value __shfl_up_sync(unsigned, Value value, unsigned distance, int width = warpSize) {      \
        return kernelsmith::warp_read(value, kernelsmith::lane_below(distance, width));                              \
    }                                                                                                                \
    KERNELSMITH_FUNCTION Value __shfl_down_sync(unsigned, Value value, unsigned distance, int width = warpSize) {    \
        const unsigned other = kernelsmith::lane_in_warp() + distance % 32;                                          \
        return kernelsmith::warp_read(value, kernelsmith::unless_in_later_group(other, width));                      \
    }                                                                                                                \
    KERNELSMITH_FUNCTION Value __shfl_xor_sync(unsigned, Value value, int flipped, int width = warpSize) {           \
        const unsigned other = kernelsmith::lane_in_warp() ^ (flipped & 31);                                         \
        return kernelsmith::warp_read(value, kernelsmith::unless_in_later_group(other, width));                      \
    }

#define KERNELSMITH_WARP_FUNCTIONS(Value)                                                           \
    KERNELSMITH_SHUFFLES(Value)                                                                     \
    KERNELSMITH_FUNCTION unsigned __match_any_sync(unsigned mask, Value value) {                    \
        return kernelsmith::lanes_with_same_bits(mask & __activemask(), value);                     \
    }                                                                                               \
    KERNELSMITH_FUNCTION unsigned __match_all_sync(unsigned mask, Value value, int *are_equal) {    \
        const unsigned lanes = mask & __activemask();                                               \
        *are_equal = kernelsmith::lanes_with_same_bits(lanes, value) == lanes;                      \
        return *are_equal ? lanes : 0;                                                              \
    }
KERNELSMITH_WARP_FUNCTIONS(int)
KERNELSMITH_WARP_FUNCTIONS(unsigned)
KERNELSMITH_WARP_FUNCTIONS(long)
KERNELSMITH_WARP_FUNCTIONS(unsigned long)
KERNELSMITH_WARP_FUNCTIONS(long long)
KERNELSMITH_WARP_FUNCTIONS(unsigned long long)
KERNELSMITH_WARP_FUNCTIONS(float)
KERNELSMITH_WARP_FUNCTIONS(double)

// A mask may name lanes that have exited, and those do not count.
#define KERNELSMITH_REDUCTION(name, Value, expression)                                                         \
    KERNELSMITH_FUNCTION Value __reduce_##name##_sync(unsigned mask, Value value) {                            \
        const auto operation = [](Value a, Value b) -> Value { return expression; };                           \
        return kernelsmith::warp_reduce(mask & __activemask(), value, operation);                              \
    }
KERNELSMITH_REDUCTION(add, int, (unsigned)a + b)
KERNELSMITH_REDUCTION(min, int, a < b ? a : b)
KERNELSMITH_REDUCTION(max, int, a > b ? a : b)
KERNELSMITH_REDUCTION(add, unsigned, a + b)
KERNELSMITH_REDUCTION(min, unsigned, a < b ? a : b)
KERNELSMITH_REDUCTION(max, unsigned, a > b ? a : b)
KERNELSMITH_REDUCTION(and, unsigned, a & b)
KERNELSMITH_REDUCTION(or, unsigned, a | b)
KERNELSMITH_REDUCTION(xor, unsigned, a ^ b)
