#include "block.h"

extern "C" __global__ void scale(float *data, float factor, unsigned count) {
  unsigned i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i < count) data[i] *= factor;
}
