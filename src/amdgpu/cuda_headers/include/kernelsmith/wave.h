// All that the warp functions need of the hardware, whose waves have 32 or 64 lanes.
#pragma once

namespace kernelsmith {

__device__ inline unsigned lane_in_wave() { return __lane_id(); }

// A bit for each active lane in which the condition holds.
__device__ inline unsigned long long wave_ballot(bool condition) { return kernelsmith_hidden___ballot(condition); }

// The word that another lane passes.
__device__ inline unsigned wave_read(unsigned word, unsigned lane) { return __builtin_amdgcn_ds_bpermute(4 * lane, word); }

// A wave's lanes run in step, so only the order of their loads and stores needs keeping.
__device__ inline void wave_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

}  // namespace kernelsmith
