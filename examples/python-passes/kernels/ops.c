// Drop the `f` of 0.1f and the build fails: C then multiplies in double precision.
[[clang::amdgpu_kernel]] void scale(float *data) { data[__builtin_amdgcn_workitem_id_x()] *= 0.1f; }

[[clang::amdgpu_kernel]] void clear(float *data) { data[__builtin_amdgcn_workitem_id_x()] = 0; }
