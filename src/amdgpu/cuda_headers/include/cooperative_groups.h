// The grid, the block, and tiles of up to one warp. HIP's own groups have the lanes of a wave.
#pragma once

#include <cuda_runtime.h>

namespace cooperative_groups {

struct thread_block {
    static __device__ void sync() { __syncthreads(); }
    static __device__ unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    static __device__ unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static __device__ unsigned size() { return num_threads(); }
    static __device__ dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    static __device__ dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    static __device__ dim3 dim_threads() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    static __device__ dim3 group_dim() { return dim_threads(); }
};

struct grid_group {
    static __device__ void sync() { __ockl_grid_sync(); }
    static __device__ dim3 block_index() { return thread_block::group_index(); }
    static __device__ unsigned long long block_rank() {
        return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static __device__ unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    static __device__ unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    static __device__ unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static __device__ unsigned long long size() { return num_threads(); }
};

template <unsigned Size, class Parent = void>
class thread_block_tile {
    static_assert(Size <= 32 && (Size & (Size - 1)) == 0, "on AMD, a tile has 1, 2, 4, 8, 16 or 32 threads");

    static KERNELSMITH_FUNCTION unsigned first_lane() { return kernelsmith::lane_in_warp() & -Size; }
    static KERNELSMITH_FUNCTION unsigned mask() { return ~0u >> (32 - Size) << first_lane(); }

  public:
    // Of the thread in the group that was divided, and of that group.
    unsigned rank_in_parent, size_of_parent;

    // `Parent` says nothing that we need.
    template <class Other>
    KERNELSMITH_FUNCTION operator thread_block_tile<Size, Other>() const { return {rank_in_parent, size_of_parent}; }

    static KERNELSMITH_FUNCTION void sync() { __syncwarp(); }
    static KERNELSMITH_FUNCTION unsigned thread_rank() { return kernelsmith::lane_in_warp() % Size; }
    static constexpr unsigned num_threads() { return Size; }
    static constexpr unsigned size() { return Size; }
    KERNELSMITH_FUNCTION unsigned meta_group_rank() const { return rank_in_parent / Size; }
    KERNELSMITH_FUNCTION unsigned meta_group_size() const { return (size_of_parent + Size - 1) / Size; }

    static KERNELSMITH_FUNCTION unsigned ballot(int condition) { return __ballot_sync(mask(), condition) >> first_lane(); }
    static KERNELSMITH_FUNCTION int any(int condition) { return __any_sync(mask(), condition); }
    static KERNELSMITH_FUNCTION int all(int condition) { return __all_sync(mask(), condition); }

    template <class Value>
    static KERNELSMITH_FUNCTION unsigned match_any(Value value) { return __match_any_sync(mask(), value) >> first_lane(); }
    template <class Value>
    static KERNELSMITH_FUNCTION Value shfl(Value value, int rank) { return __shfl_sync(mask(), value, rank, Size); }
    template <class Value>
    static KERNELSMITH_FUNCTION Value shfl_up(Value value, unsigned distance) { return __shfl_up_sync(mask(), value, distance, Size); }
    template <class Value>
    static KERNELSMITH_FUNCTION Value shfl_down(Value value, unsigned distance) { return __shfl_down_sync(mask(), value, distance, Size); }
    template <class Value>
    static KERNELSMITH_FUNCTION Value shfl_xor(Value value, unsigned flipped) { return __shfl_xor_sync(mask(), value, flipped, Size); }
};

KERNELSMITH_FUNCTION thread_block this_thread_block() { return {}; }
KERNELSMITH_FUNCTION grid_group this_grid() { return {}; }

// A tile's type names no parent, so that a function template can take any as a `thread_block_tile<Size>`.
template <unsigned Size>
__device__ thread_block_tile<Size> tiled_partition(const thread_block &block) { return {block.thread_rank(), block.size()}; }
template <unsigned Size, unsigned ParentSize, class Parent>
KERNELSMITH_FUNCTION thread_block_tile<Size> tiled_partition(const thread_block_tile<ParentSize, Parent> &tile) {
    static_assert(Size <= ParentSize, "a tile cannot be larger than its parent");
    return {tile.thread_rank(), ParentSize};
}

template <class Group>
__device__ void sync(const Group &group) { group.sync(); }

}  // namespace cooperative_groups
