#include <stdint.h>

static uint64_t global_index(void) {
  return (uint64_t)__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
         __builtin_amdgcn_workitem_id_x();
}

[[clang::amdgpu_kernel]] void fill(uint32_t *out, uint32_t value, uint64_t count) {
  if (global_index() < count) out[global_index()] = value;
}

[[clang::amdgpu_kernel]] void copy(uint32_t *out, const uint32_t *in, uint64_t count) {
  if (global_index() < count) out[global_index()] = in[global_index()];
}
