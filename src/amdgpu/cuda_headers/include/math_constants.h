// The common ones of CUDA's constants.
#pragma once

#define CUDART_INF_F __builtin_inff()
#define CUDART_NAN_F __builtin_nanf("0x3fffff")
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_MAX_NORMAL_F __FLT_MAX__
#define CUDART_PI_F 3.14159265358979f
#define CUDART_SQRT_HALF_F 0.70710678118655f
#define CUDART_SQRT_TWO_F 1.41421356237310f
#define CUDART_LN2_F 0.69314718055995f
#define CUDART_L2E_F 1.44269504088896f

#define CUDART_INF __builtin_inf()
#define CUDART_NAN (-__builtin_nan(""))
#define CUDART_PI 3.14159265358979323846
