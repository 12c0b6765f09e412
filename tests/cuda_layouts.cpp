
// The numbers of CUDA's that are written into the Rust sources. cublas_library.rs appends this to its own checks.
static_assert(cudaDevAttrMultiProcessorCount == 16);
static_assert(cudaDevAttrComputeCapabilityMajor == 75 && cudaDevAttrComputeCapabilityMinor == 76);
static_assert(__builtin_offsetof(cudaDeviceProp, name) == 0);
static_assert(cudaStreamNonBlocking == 1 && cudaEventDisableTiming == 2 && cudaStreamCaptureModeThreadLocal == 1);
static_assert(CUBLAS_TF32_TENSOR_OP_MATH == 3 && CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION == 16);
static_assert(CUBLAS_STATUS_NOT_INITIALIZED == 1 && CUBLAS_STATUS_ALLOC_FAILED == 3 && CUBLAS_STATUS_INVALID_VALUE == 7);
static_assert(CUBLAS_STATUS_ARCH_MISMATCH == 8 && CUBLAS_STATUS_NOT_SUPPORTED == 15);
