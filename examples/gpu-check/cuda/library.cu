static __global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

// Computes y = a * x + y for arrays on the host. Returns null, or the text of CUDA's error.
extern "C" const char *saxpy_on_gpu(int n, float a, const float *x, float *y) {
    size_t size = n * sizeof(float);
    float *both = nullptr;
    cudaError_t status = cudaMalloc(&both, 2 * size);
    if (!status) status = cudaMemcpy(both, x, size, cudaMemcpyHostToDevice);
    if (!status) status = cudaMemcpy(both + n, y, size, cudaMemcpyHostToDevice);
    if (!status) {
        saxpy<<<(n + 255) / 256, 256>>>(n, a, both, both + n);
        status = cudaGetLastError();
    }
    if (!status) status = cudaMemcpy(y, both + n, size, cudaMemcpyDeviceToHost);
    cudaFree(both);
    return status ? cudaGetErrorString(status) : nullptr;
}
