// A thread's place in the grid, and its block's barriers.
#pragma once

namespace kernelsmith {

// One of HIP's indices, which converts to our `uint3` too.
template <class Hips>
struct Index : Hips {
    __device__ operator uint3() const { return {this->x, this->y, this->z}; }
};

}  // namespace kernelsmith

// As with HIP's own, nothing defines these. Reading a member calls a function.
extern const __device__ __attribute__((weak)) kernelsmith::Index<__hip_builtin_threadIdx_t> threadIdx;
extern const __device__ __attribute__((weak)) kernelsmith::Index<__hip_builtin_blockIdx_t> blockIdx;

// HIP's skip the barrier in a block of one wave, which may be two warps that share memory.
#define KERNELSMITH_VOTING_BARRIER(name)             \
    __device__ inline int name(int condition) {      \
        __syncthreads();                             \
        return kernelsmith_hidden_##name(condition); \
    }
KERNELSMITH_VOTING_BARRIER(__syncthreads_and)
KERNELSMITH_VOTING_BARRIER(__syncthreads_or)
KERNELSMITH_VOTING_BARRIER(__syncthreads_count)

// CUDA promises no more than that it sleeps for at most twice as long.
__device__ inline void __nanosleep(unsigned nanoseconds) {
    if (nanoseconds >= 64) __builtin_amdgcn_s_sleep(1);
}

__device__ inline void __trap() { __builtin_trap(); }

// On AMD, no launch starts before the one ahead of it has ended.
__device__ inline void cudaGridDependencySynchronize() {}
__device__ inline void cudaTriggerProgrammaticLaunchCompletion() {}
