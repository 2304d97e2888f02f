#include "block.h"

[[clang::amdgpu_kernel]] void scale(float *data, float factor, unsigned count) {
  unsigned i = __builtin_amdgcn_workgroup_id_x() * BLOCK_SIZE + __builtin_amdgcn_workitem_id_x();
  if (i < count) data[i] *= factor;
}
