// The stand-in's "device" memory: only what the caller has declared since the last call.
#pragma once

#include <cublas_v2.h>

#include <complex>
#include <cstdio>
#include <utility>
#include <vector>

using Number = std::complex<double>;

struct Failure {
    const char* reason;
    cublasStatus_t status = CUBLAS_STATUS_INVALID_VALUE;
};

inline void require(bool holds, const char* reason) {
    if (!holds) throw Failure{reason};
}

inline thread_local std::vector<std::pair<const char*, size_t>> buffers;

inline bool on_device(const void* pointer, size_t bytes) {
    auto address = static_cast<const char*>(pointer);
    for (auto [start, length] : buffers)
        if (start <= address && address + bytes <= start + length) return true;
    return false;
}

template <class T>
T& device(T* pointer) {
    if (!on_device(pointer, sizeof(T)) || reinterpret_cast<size_t>(pointer) % alignof(T))
        throw Failure{"an access is outside device memory, or misaligned", CUBLAS_STATUS_EXECUTION_FAILED};
    return *pointer;
}

template <class T>
T& host(T* pointer) {
    require(pointer && !on_device(pointer, 1), "a host pointer is null, or in device memory");
    require(reinterpret_cast<size_t>(pointer) % alignof(T) == 0, "a host pointer is misaligned");
    return *pointer;
}

// The CUDA headers' own half types are left out, since they need more of the toolkit.
struct __half { _Float16 value; };
struct BFloat16 { unsigned short bits; };
struct alignas(2) ComplexByte { signed char x, y; };

inline cudaDataType type_of(const float*) { return CUDA_R_32F; }
inline cudaDataType type_of(const double*) { return CUDA_R_64F; }
inline cudaDataType type_of(const __half*) { return CUDA_R_16F; }
inline cudaDataType type_of(const cuComplex*) { return CUDA_C_32F; }
inline cudaDataType type_of(const cuDoubleComplex*) { return CUDA_C_64F; }

template <class T> Number load(const T& value) { return double(value); }
inline Number load(const __half& half) { return double(half.value); }
inline Number load(const BFloat16& half) { return __builtin_bit_cast(float, unsigned(half.bits) << 16); }
inline Number load(const ComplexByte& z) { return {double(z.x), double(z.y)}; }
inline Number load(const cuComplex& z) { return {z.x, z.y}; }
inline Number load(const cuDoubleComplex& z) { return {z.x, z.y}; }

template <class T> void store(T& target, Number z) { target = T(z.real()); }
inline void store(__half& target, Number z) { target.value = _Float16(z.real()); }
inline void store(BFloat16& target, Number z) { target.bits = (__builtin_bit_cast(unsigned, float(z.real())) + 0x8000) >> 16; }
inline void store(ComplexByte&, Number) { throw Failure{"complex bytes are never written"}; }
inline void store(cuComplex& target, Number z) { target = {float(z.real()), float(z.imag())}; }
inline void store(cuDoubleComplex& target, Number z) { target = {z.real(), z.imag()}; }

// A pointer, with the type of its elements.
struct Typed {
    void* data;
    cudaDataType type;

    Typed(const void* data, cudaDataType type) : data(const_cast<void*>(data)), type(type) {}
    template <class T> Typed(const T* data) : Typed(data, type_of(data)) {}

    template <class Visitor>
    void visit(Visitor visitor) const {
        switch (type) {
            case CUDA_R_32F: return visitor(static_cast<float*>(data));
            case CUDA_R_64F: return visitor(static_cast<double*>(data));
            case CUDA_R_16F: return visitor(static_cast<__half*>(data));
            case CUDA_R_16BF: return visitor(static_cast<BFloat16*>(data));
            case CUDA_R_8I: return visitor(static_cast<signed char*>(data));
            case CUDA_R_32I: return visitor(static_cast<int*>(data));
            case CUDA_C_8I: return visitor(static_cast<ComplexByte*>(data));
            case CUDA_C_32F: return visitor(static_cast<cuComplex*>(data));
            case CUDA_C_64F: return visitor(static_cast<cuDoubleComplex*>(data));
            default: throw Failure{"an unknown data type"};
        }
    }

    Typed plus(long long elements) const {
        Typed moved = *this;
        visit([&](auto* pointer) { moved.data = pointer + elements; });
        return moved;
    }
    Number get(long index) const {
        Number value;
        visit([&](auto* pointer) { value = load(device(pointer + index)); });
        return value;
    }
    void set(long index, Number value) const {
        visit([&](auto* pointer) { store(device(pointer + index), value); });
    }
    Number scalar() const {
        Number value;
        visit([&](auto* pointer) { value = load(host(pointer)); });
        return value;
    }
    void give(Number value) const {
        visit([&](auto* pointer) { store(host(pointer), value); });
    }
};

// A column-major matrix in device memory.
struct Stored {
    Typed data;
    long ld;

    Number operator()(long row, long col) const { return data.get(index(row, col)); }
    void set(long row, long col, Number value) const { data.set(index(row, col), value); }
    long index(long row, long col) const {
        require(ld > row, "a leading dimension is too small");
        return row + col * ld;
    }
};
