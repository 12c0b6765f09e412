// A strict CPU stand-in for libcublas, for tests only. NVIDIA's header declares each function, so the compiler
// checks the prototypes. It shows that opforge matches our reading of the manual, and no more.

#include "routines.h"

struct cublasContext {
    int math_mode = 0;
};

static thread_local int last_math_mode = -1;

static cublasStatus_t run(cublasHandle_t handle, int count, std::function<void(long)> body) {
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    try {
        require(handle && count >= 0, "the handle is null, or the batch is negative");
        last_math_mode = handle->math_mode;
        for (long matrix = 0; matrix < count; matrix++) body(matrix);
    } catch (const Failure& failure) {
        std::fprintf(stderr, "cuBLAS stand-in: %s\n", failure.reason);
        status = failure.status;
    }
    buffers.clear();
    return status;
}

static cudaDataType scalar_type(cublasComputeType_t compute, cudaDataType c) {
    if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return CUDA_R_16F;
    return c == CUDA_R_16F || c == CUDA_R_16BF ? CUDA_R_32F : c;
}

#define LIST(...) __VA_ARGS__
// The body runs for each matrix `at` of the batch.
#define BATCHED(name, params, count, ...) \
    extern "C" cublasStatus_t cublas##name(cublasHandle_t handle, LIST params) { \
        return run(handle, count, [&](long at) { __VA_ARGS__; }); \
    }
#define ROUTINE(name, params, ...) BATCHED(name, params, 1, __VA_ARGS__)
#define ITEM(x) Stored{device(x + at), ld##x}
#define ONE(x) Stored{x, ld##x}
#define EX(x) Stored{{x, x##_type}, ld##x}
#define STEP(matrix, stride) Stored{matrix.data.plus(at * stride), matrix.ld}
#define IN(T, x) const T* x, int ld##x
#define OUT(T, x) T* x, int ld##x
#define INS(T, x) const T* const x[], int ld##x
#define OUTS(T, x) T* const x[], int ld##x
#define IN_EX(x) const void* x, cudaDataType x##_type, int ld##x
#define OUT_EX(x) void* x, cudaDataType x##_type, int ld##x
#define PRODUCT Op ta, Op tb, int m, int n, int k
#define UPDATE Fill fill, Op op, int n, int k
#define TRIANGULAR Side side, Fill fill, Op op, Diag diag, int m, int n

#define GEMM(name, T) \
    ROUTINE(name, (PRODUCT, const T* alpha, IN(T, a), IN(T, b), const T* beta, OUT(T, c)), \
            gemm(ta, tb, m, n, k, alpha, ONE(a), ONE(b), beta, ONE(c)))
#define STRIDED(name, T) \
    BATCHED(name, (PRODUCT, const T* alpha, IN(T, a), long long sa, IN(T, b), long long sb, const T* beta, OUT(T, c), long long sc, int count), \
            count, gemm(ta, tb, m, n, k, alpha, STEP((ONE(a)), sa), STEP((ONE(b)), sb), beta, STEP((ONE(c)), sc)))
#define GEMM_EX(name, T) \
    ROUTINE(name, (PRODUCT, const T* alpha, IN_EX(a), IN_EX(b), const T* beta, OUT_EX(c)), \
            gemm(ta, tb, m, n, k, alpha, EX(a), EX(b), beta, EX(c)))
#define RANK_EX(name, S, flip) \
    ROUTINE(name, (UPDATE, const S* alpha, IN_EX(a), const S* beta, OUT_EX(c)), \
            rank_k(flip, false, fill, op, n, k, alpha, EX(a), EX(a), beta, EX(c)))
#define RANK_TWO(name, T, S, flip, twice) \
    ROUTINE(name, (UPDATE, const T* alpha, IN(T, a), IN(T, b), const S* beta, OUT(T, c)), \
            rank_k(flip, twice, fill, op, n, k, alpha, ONE(a), ONE(b), beta, ONE(c)))

// The symmetric or the Hermitian routines, whose scalars are `S`.
#define MIRRORED(prefix, T, S, flip) \
    ROUTINE(prefix##mm_v2, (Side side, Fill fill, int m, int n, const T* alpha, IN(T, a), IN(T, b), const T* beta, OUT(T, c)), \
            symm(flip, side, fill, m, n, alpha, ONE(a), ONE(b), beta, ONE(c))) \
    ROUTINE(prefix##rk_v2, (UPDATE, const S* alpha, IN(T, a), const S* beta, OUT(T, c)), \
            rank_k(flip, false, fill, op, n, k, alpha, ONE(a), ONE(a), beta, ONE(c))) \
    RANK_TWO(prefix##r2k_v2, T, S, flip, true) \
    RANK_TWO(prefix##rkx, T, S, flip, false)

#define EVERY_TYPE(X, T) \
    GEMM(X##gemm_v2, T) \
    STRIDED(X##gemmStridedBatched, T) \
    MIRRORED(X##sy, T, T, CUBLAS_OP_T) \
    BATCHED(X##gemmBatched, (PRODUCT, const T* alpha, INS(T, a), INS(T, b), const T* beta, OUTS(T, c), int count), \
            count, gemm(ta, tb, m, n, k, alpha, ITEM(a), ITEM(b), beta, ITEM(c))) \
    ROUTINE(X##trmm_v2, (TRIANGULAR, const T* alpha, IN(T, a), IN(T, b), OUT(T, c)), \
            Entries product = beside(side, apply(op, triangle(fill, diag, ONE(a))), ONE(b), m, n); \
            Dense(m, n, blend(Typed(alpha).scalar(), product, 0, product)).write(ONE(c))) \
    ROUTINE(X##trsm_v2, (TRIANGULAR, const T* alpha, IN(T, a), OUT(T, b)), \
            trsm(side, fill, op, diag, m, n, alpha, ONE(a), ONE(b))) \
    BATCHED(X##trsmBatched, (TRIANGULAR, const T* alpha, INS(T, a), OUTS(T, b), int count), \
            count, trsm(side, fill, op, diag, m, n, alpha, ITEM(a), ITEM(b))) \
    ROUTINE(X##geam, (Op ta, Op tb, int m, int n, const T* alpha, IN(T, a), const T* beta, IN(T, b), OUT(T, c)), \
            Dense(m, n, blend(Typed(alpha).scalar(), apply(ta, ONE(a)), Typed(beta).scalar(), apply(tb, ONE(b)))).write(ONE(c))) \
    ROUTINE(X##dgmm, (Side side, int m, int n, IN(T, a), const T* x, int incx, OUT(T, c)), \
            Dense(m, n, [&](long i, long j) { \
                return ONE(a)(i, j) * Typed(x).get(side == CUBLAS_SIDE_LEFT ? nth(i, m, incx) : nth(j, n, incx)); \
            }).write(ONE(c))) \
    ROUTINE(X##tpttr, (Fill fill, int n, const T* ap, OUT(T, a)), \
            each_packed(fill, n, [&](long i, long j, long index) { ONE(a).set(i, j, Typed(ap).get(index)); })) \
    ROUTINE(X##trttp, (Fill fill, int n, IN(T, a), T* ap), \
            each_packed(fill, n, [&](long i, long j, long index) { Typed(ap).set(index, ONE(a)(i, j)); })) \
    BATCHED(X##getrfBatched, (int n, OUTS(T, a), int* pivots, int* info, int count), count, \
            Dense lu(n, n, ITEM(a)); \
            std::vector<int> own(pivots ? n : 0); \
            device(info + at) = getrf(lu, own); \
            lu.write(ITEM(a)); \
            for (size_t i = 0; i < own.size(); i++) device(pivots + at * n + i) = own[i]) \
    BATCHED(X##getrsBatched, (Op op, int n, int nrhs, INS(T, a), const int* pivots, OUTS(T, b), int* info, int count), count, \
            host(info) = 0; \
            getrs(op, ITEM(a), read_pivots(pivots, n, at), Dense(n, nrhs, ITEM(b))).write(ITEM(b))) \
    BATCHED(X##getriBatched, (int n, INS(T, a), const int* pivots, OUTS(T, c), int* info, int count), count, \
            device(info + at) = getri(n, ITEM(a), read_pivots(pivots, n, at), ITEM(c))) \
    BATCHED(X##matinvBatched, (int n, INS(T, a), OUTS(T, c), int* info, int count), count, \
            require(n <= 32, "matinv takes at most 32 rows"); \
            Dense lu(n, n, ITEM(a)); \
            std::vector<int> pivots(n); \
            getrf(lu, pivots); \
            device(info + at) = getri(n, lu, pivots, ITEM(c))) \
    BATCHED(X##geqrfBatched, (int m, int n, OUTS(T, a), T* const tau[], int* info, int count), count, \
            host(info) = 0; \
            Dense factors(m, n, ITEM(a)); \
            auto scales = geqrf(factors, std::min(m, n)); \
            factors.write(ITEM(a)); \
            for (size_t i = 0; i < scales.size(); i++) Typed(device(tau + at)).set(i, scales[i])) \
    BATCHED(X##gelsBatched, (Op op, int m, int n, int nrhs, OUTS(T, a), OUTS(T, c), int* info, int* each, int count), count, \
            require(op == CUBLAS_OP_N && m >= n, "gels takes only tall matrices, as they are"); \
            host(info) = 0; \
            int status = gels(m, n, nrhs, ITEM(a), ITEM(c)); \
            if (each) device(each + at) = status)

EVERY_TYPE(S, float)
EVERY_TYPE(D, double)
EVERY_TYPE(C, cuComplex)
EVERY_TYPE(Z, cuDoubleComplex)
MIRRORED(Che, cuComplex, float, CUBLAS_OP_C)
MIRRORED(Zhe, cuDoubleComplex, double, CUBLAS_OP_C)
GEMM(Hgemm, __half)
GEMM(Cgemm3m, cuComplex)
GEMM(Zgemm3m, cuDoubleComplex)
STRIDED(HgemmStridedBatched, __half)
STRIDED(Cgemm3mStridedBatched, cuComplex)
GEMM_EX(SgemmEx, float)
GEMM_EX(CgemmEx, cuComplex)
RANK_EX(CsyrkEx, cuComplex, CUBLAS_OP_T)
RANK_EX(Csyrk3mEx, cuComplex, CUBLAS_OP_T)
RANK_EX(CherkEx, float, CUBLAS_OP_C)
RANK_EX(Cherk3mEx, float, CUBLAS_OP_C)

#define CHOICES cublasComputeType_t compute, cublasGemmAlgo_t
#define SCALAR(x) Typed(x, scalar_type(compute, c_type))
ROUTINE(GemmEx, (PRODUCT, const void* alpha, IN_EX(a), IN_EX(b), const void* beta, OUT_EX(c), CHOICES),
        gemm(ta, tb, m, n, k, SCALAR(alpha), EX(a), EX(b), SCALAR(beta), EX(c)))
BATCHED(GemmStridedBatchedEx,
        (PRODUCT, const void* alpha, IN_EX(a), long long sa, IN_EX(b), long long sb, const void* beta, OUT_EX(c), long long sc, int count, CHOICES),
        count, gemm(ta, tb, m, n, k, SCALAR(alpha), STEP((EX(a)), sa), STEP((EX(b)), sb), SCALAR(beta), STEP((EX(c)), sc)))

#define VECTOR(x) void* x, cudaDataType x##_type, int inc##x
#define TYPED(x) Typed(x, x##_type)
#define RESULT void* result, cudaDataType result_type, cudaDataType
ROUTINE(Nrm2Ex, (int n, const VECTOR(x), RESULT), TYPED(result).give(sqrt(dot(CUBLAS_OP_C, n, TYPED(x), incx, TYPED(x), incx))))
ROUTINE(DotEx, (int n, const VECTOR(x), const VECTOR(y), RESULT), TYPED(result).give(dot(CUBLAS_OP_T, n, TYPED(x), incx, TYPED(y), incy)))
ROUTINE(DotcEx, (int n, const VECTOR(x), const VECTOR(y), RESULT), TYPED(result).give(dot(CUBLAS_OP_C, n, TYPED(x), incx, TYPED(y), incy)))
BATCHED(AxpyEx, (int n, const void* alpha, cudaDataType alpha_type, const VECTOR(x), VECTOR(y), cudaDataType), n,
        TYPED(y).set(nth(at, n, incy), TYPED(alpha).scalar() * TYPED(x).get(nth(at, n, incx)) + TYPED(y).get(nth(at, n, incy))))
BATCHED(ScalEx, (int n, const void* alpha, cudaDataType alpha_type, VECTOR(x), cudaDataType), n,
        TYPED(x).set(at * incx, TYPED(alpha).scalar() * TYPED(x).get(at * incx)))

extern "C" {
void opforge_stand_in_buffer(const char* start, size_t bytes) { buffers.emplace_back(start, bytes); }
int opforge_stand_in_last_math_mode() { return last_math_mode; }

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) { return *handle = new cublasContext, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) { return delete handle, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) { return handle->math_mode = mode, CUBLAS_STATUS_SUCCESS; }
const char* cublasGetStatusString(cublasStatus_t) { return "the stand-in refused the call"; }
cublasStatus_t cublasGetProperty(libraryPropertyType property, int* value) {
    return *value = property == MAJOR_VERSION ? CUBLAS_VER_MAJOR : 0, CUBLAS_STATUS_SUCCESS;
}
}
