extern "C" __global__ void scale(unsigned count, float factor, float *values) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= factor;
}
