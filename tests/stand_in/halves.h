// In place of cuda_fp16.h and cuda_bf16.h, which need headers that not every torch installs.
struct __half;
struct __nv_bfloat16;
