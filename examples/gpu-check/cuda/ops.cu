// A kernel for each check of src/checks.rs. Every result is exact, so that no check needs a tolerance.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

constexpr unsigned BLOCK = 64;
constexpr float THIRD = 1.0f / 3;

static __device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The fields leave padding, so a wrong layout gives a wrong result.
struct Affine {
    unsigned char shift;
    double factor;
    const float *x;
};

extern "C" __global__ void affine(Affine job, float *y) {
    y[thread_index()] = job.x[thread_index()] * job.factor + job.shift;
}

extern "C" __global__ void constants(float *y) {
    y[0] = BLOCK;
    y[1] = THIRD;
}

__constant__ float table[BLOCK];
__device__ unsigned counter = 7;

extern "C" __global__ void read_table(float *y) {
    y[threadIdx.x] = table[threadIdx.x];
    atomicAdd(&counter, 1);
}

enum class Act : unsigned char { Identity, Square = 200 };

extern "C" __global__ void act(Act kind, const float *bias, const float *x, float *y) {
    float value = x[threadIdx.x] + (bias ? bias[threadIdx.x] : 0.0f);
    y[threadIdx.x] = kind == Act::Square ? value * value : value;
}

extern "C" __global__ void swap_halves(const __half2 *x, __half2 *y) {
    y[threadIdx.x] = __lowhigh2highlow(x[threadIdx.x]);
}

// A union has no Rust form of its own.
union Word {
    unsigned bits;
    float value;
};

extern "C" __global__ void add_word(Word word, const Word *x, float *y) {
    y[threadIdx.x] = x[threadIdx.x].value + word.value;
}

template <class T>
struct Scale {
    T by;
    int plus;
};

template <class T, int TIMES>
__global__ void scale(Scale<T> params, T *y) {
    y[threadIdx.x] = T(float(y[threadIdx.x]) * float(params.by) * TIMES + params.plus);
}

// Each thread reads what others wrote, all over the block's shared memory.
extern "C" __global__ void reverse_in_shared(unsigned count, unsigned *y) {
    extern __shared__ unsigned stage[];
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) stage[i] = i;
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) y[i] = stage[count - 1 - i];
}

#if __CUDA_ARCH__ >= 600
// Each block reads what another wrote.
extern "C" __global__ void reverse_in_grid(unsigned *stage, unsigned *y) {
    stage[thread_index()] = thread_index();
    cg::this_grid().sync();
    y[thread_index()] = stage[gridDim.x * blockDim.x - 1 - thread_index()];
}
#endif

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void cluster_ranks(unsigned *y) { y[blockIdx.x] = cg::this_cluster().block_rank(); }

extern "C" __global__ void __cluster_dims__(2, 1, 1) pair_ranks(unsigned *y) {
    y[blockIdx.x] = cg::this_cluster().block_rank();
}

// It lets the next kernel start before it has written anything.
extern "C" __global__ void produce(unsigned *stage) {
    cudaTriggerProgrammaticLaunchCompletion();
    stage[threadIdx.x] = threadIdx.x;
}

extern "C" __global__ void consume(const unsigned *stage, unsigned *y) {
    cudaGridDependencySynchronize();
    y[threadIdx.x] = stage[threadIdx.x] + 1;
}
#endif
