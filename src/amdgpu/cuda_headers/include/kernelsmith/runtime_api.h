// The calls of CUDA's runtime. Most are HIP's under another prefix, and `same_calls.h` renames those.
#pragma once

#include <kernelsmith/same_calls.h>

typedef hipError_t cudaError_t;
typedef hipError_t cudaError;
typedef hipStream_t cudaStream_t;
typedef hipStream_t CUstream;
typedef hipEvent_t cudaEvent_t;
typedef hipDeviceAttribute_t cudaDeviceAttr;
typedef hipFuncAttribute cudaFuncAttribute;
typedef hipFuncAttributes cudaFuncAttributes;

// Sources declare these themselves, to do without CUDA's headers.
#define CUstream_st ihipStream_t
#define CUevent_st ihipEvent_t

#define CUDART_CB

#define cudaHostAllocDefault hipHostMallocDefault
#define cudaHostAllocPortable hipHostMallocPortable
#define cudaHostAllocMapped hipHostMallocMapped
#define cudaHostAlloc hipHostMalloc
#define cudaFreeHost hipHostFree

#define cudaDevAttrComputeCapabilityMajor hipDeviceAttributeComputeCapabilityMajor
#define cudaDevAttrComputeCapabilityMinor hipDeviceAttributeComputeCapabilityMinor
#define cudaDevAttrCooperativeLaunch hipDeviceAttributeCooperativeLaunch
#define cudaDevAttrL2CacheSize hipDeviceAttributeL2CacheSize
#define cudaDevAttrMaxBlockDimX hipDeviceAttributeMaxBlockDimX
#define cudaDevAttrMaxGridDimX hipDeviceAttributeMaxGridDimX
#define cudaDevAttrMaxSharedMemoryPerBlock hipDeviceAttributeMaxSharedMemoryPerBlock
// AMD has no more shared memory to opt in to.
#define cudaDevAttrMaxSharedMemoryPerBlockOptin hipDeviceAttributeMaxSharedMemoryPerBlock
#define cudaDevAttrMaxSharedMemoryPerMultiprocessor hipDeviceAttributeMaxSharedMemoryPerMultiprocessor
#define cudaDevAttrMaxThreadsPerBlock hipDeviceAttributeMaxThreadsPerBlock
#define cudaDevAttrMaxThreadsPerMultiProcessor hipDeviceAttributeMaxThreadsPerMultiProcessor
#define cudaDevAttrMultiProcessorCount hipDeviceAttributeMultiprocessorCount
#define cudaDevAttrWarpSize hipDeviceAttributeWarpSize

#ifdef __HIP__

// Host code chooses its kernels by these, so they must describe what the device code was compiled as.
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    cudaError_t status = hipDeviceGetAttribute(value, attribute, device);
    if (status != hipSuccess) return status;
    if (attribute == cudaDevAttrComputeCapabilityMajor) *value = KERNELSMITH_CUDA_ARCH / 100;
    if (attribute == cudaDevAttrComputeCapabilityMinor) *value = KERNELSMITH_CUDA_ARCH / 10 % 10;
    if (attribute == cudaDevAttrWarpSize) *value = warpSize;
    return status;
}

struct cudaDeviceProp : hipDeviceProp_t {
    int warpSize;
};

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    cudaError_t status = hipGetDeviceProperties(properties, device);
    if (status != hipSuccess) return status;
    properties->major = KERNELSMITH_CUDA_ARCH / 100;
    properties->minor = KERNELSMITH_CUDA_ARCH / 10 % 10;
    properties->warpSize = warpSize;
    properties->sharedMemPerBlockOptin = properties->sharedMemPerBlock;
    return status;
}

inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags) { return hipEventCreateWithFlags(event, flags); }

template <class Value>
cudaError_t cudaMallocHost(Value **pointer, size_t size, unsigned flags = 0) {
    return hipHostMalloc((void **)pointer, size, flags);
}

// CUDA takes a kernel where HIP takes its address.
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute attribute, int value) {
    return hipFuncSetAttribute((const void *)kernel, attribute, value);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *kernel) {
    return hipFuncGetAttributes(attributes, (const void *)kernel);
}

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes = 0,
                             cudaStream_t stream = 0) {
    return hipLaunchKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes = 0, cudaStream_t stream = 0) {
    return hipLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

#endif
