// CUDA's runtime and built-in functions, on HIP. Every source gets this file first, as it does from nvcc.
#pragma once

#define CUDA_VERSION 12080
#define CUDART_VERSION CUDA_VERSION

#ifndef __HIP__

// A C file sees only the runtime's calls.
#include <hip/hip_runtime_api.h>
#include <kernelsmith/runtime_api.h>

#else

// HIP has some of CUDA's names with another meaning or layout. It declares those under other names here.
#include <kernelsmith/hide.h>
#include <hip/hip_runtime.h>
#include <kernelsmith/unhide.h>

#include <limits.h>
#include <string.h>

// These follow HIP's headers, which would take them to mean NVIDIA's compiler.
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __CUDACC_VER_BUILD__ 0
#ifndef KERNELSMITH_CUDA_ARCH
#define KERNELSMITH_CUDA_ARCH 800
#endif
#define __CUDA_ARCH_LIST__ KERNELSMITH_CUDA_ARCH
#ifdef __HIP_DEVICE_COMPILE__
#define __CUDA_ARCH__ KERNELSMITH_CUDA_ARCH
#endif

// It only spares a copy.
#define __grid_constant__
#define __builtin_align__(bytes) __align__(bytes)

// Even what CUDA has only for the device runs on the host too, so that it can be tested there.
#define KERNELSMITH_FUNCTION __host__ __device__ inline

#include <kernelsmith/vectors.h>
#include <kernelsmith/rounding.h>
#include <kernelsmith/floats.h>
#include <kernelsmith/integers.h>
#include <kernelsmith/simd.h>
#include <kernelsmith/threads.h>
#include <kernelsmith/warp.h>
#include <kernelsmith/memory.h>
#include <kernelsmith/runtime_api.h>

#endif
