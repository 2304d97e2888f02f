// All that `__half` and `__nv_bfloat16` have in common. Each one's header defines these macros, and includes this file:
//
//   KERNELSMITH_FORMAT                     a struct with the format's widths, and its way to and from `float`
//   KERNELSMITH_ONE, KERNELSMITH_PAIR      the types to define
//   KERNELSMITH_RAW, KERNELSMITH_RAW_PAIR  the structs with their bits
//   KERNELSMITH_NAME(before, after)        a function's name, with `half` or `bfloat16` in the middle
//   KERNELSMITH_HAS_...                    what the source has not turned off

#include <kernelsmith/float16_conversions.h>
#include <kernelsmith/float16_arithmetic.h>

#undef KERNELSMITH_FORMAT
#undef KERNELSMITH_ONE
#undef KERNELSMITH_PAIR
#undef KERNELSMITH_RAW
#undef KERNELSMITH_RAW_PAIR
#undef KERNELSMITH_NAME
#undef KERNELSMITH_HAS_CONVERSIONS
#undef KERNELSMITH_HAS_OPERATORS
#undef KERNELSMITH_HAS_PAIR_OPERATORS
