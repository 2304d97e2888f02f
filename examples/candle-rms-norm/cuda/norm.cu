#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr unsigned WARP = 32;
constexpr unsigned BLOCK = 256;
constexpr unsigned LAYERS = 64;

// Llama stores the factor itself, and Gemma its distance from one.
enum class Weights { Factor, OffsetFromOne };

// A further factor for the output of each layer.
__constant__ float layer_scale[LAYERS];

// Every thread of the block gets the sum.
static __device__ float block_sum(float value) {
    __shared__ float warp_sums[BLOCK / WARP];
    for (unsigned distance = WARP / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    if (threadIdx.x % WARP == 0) warp_sums[threadIdx.x / WARP] = value;
    __syncthreads();
    float sum = 0;
    for (float warp_sum : warp_sums) sum += warp_sum;
    return sum;
}

/// Divides each row of `x` by its root mean square, and scales it. Launch `BLOCK` threads for each row.
template <class T, unsigned WIDTH>
__global__ void __launch_bounds__(BLOCK)
    rms_norm(Weights kind, unsigned layer, float epsilon, const T *x, const T *weights, T *y) {
    size_t row = size_t(blockIdx.x) * WIDTH;
    float squares = 0;
    for (unsigned i = threadIdx.x; i < WIDTH; i += BLOCK) {
        float value = float(x[row + i]);
        squares += value * value;
    }
    float scale = rsqrtf(block_sum(squares) / WIDTH + epsilon) * layer_scale[layer];
    float offset = kind == Weights::OffsetFromOne ? 1.0f : 0.0f;
    for (unsigned i = threadIdx.x; i < WIDTH; i += BLOCK) {
        y[row + i] = T(float(x[row + i]) * scale * (float(weights[i]) + offset));
    }
}
