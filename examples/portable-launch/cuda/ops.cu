constexpr unsigned BLOCK = 256;

enum Order { Linear, Quadratic };

struct Polynomial {
    unsigned count;
    Order order;
};

__constant__ float coefficients[3];

/// Replaces each value by that of the polynomial.
extern "C" __global__ void evaluate(Polynomial how, float *values) {
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    if (i >= how.count) return;
    float x = values[i];
    values[i] = coefficients[0] + coefficients[1] * x + (how.order == Quadratic ? coefficients[2] * x * x : 0);
}

/// Adds all values to `total`.
template <class T>
__global__ void sum(unsigned count, const T *values, T *total) {
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    T value = i < count ? values[i] : 0;
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, value);
}
