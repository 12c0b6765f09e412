// Each routine as the cuBLAS manual defines it, in plain loops and double precision.
#pragma once

#include "memory.h"

#include <algorithm>
#include <functional>

using Op = cublasOperation_t;
using Fill = cublasFillMode_t;
using Side = cublasSideMode_t;
using Diag = cublasDiagType_t;
using Entries = std::function<Number(long, long)>;

struct Dense {
    long rows, cols;
    std::vector<Number> values;

    Dense(long rows, long cols, Entries entries) : rows(rows), cols(cols), values(rows * cols) {
        for (long at = 0; at < rows * cols; at++) values[at] = entries(at % rows, at / rows);
    }
    Number& operator()(long row, long col) { return values[row + col * rows]; }
    void write(Stored target) {
        for (long at = 0; at < rows * cols; at++) target.set(at % rows, at / rows, values[at]);
    }
    void swap_rows(long a, long b) {
        require(0 <= b && b < rows, "a pivot is out of range");
        for (long col = 0; col < cols; col++) std::swap((*this)(a, col), (*this)(b, col));
    }
};

inline Entries apply(Op op, Entries a) {
    if (op == CUBLAS_OP_N) return a;
    return [=](long i, long j) { return op == CUBLAS_OP_C ? conj(a(j, i)) : a(j, i); };
}

inline Entries times(Entries a, Entries b, long k) {
    return [=](long i, long j) {
        Number sum;
        for (long l = 0; l < k; l++) sum += a(i, l) * b(l, j);
        return sum;
    };
}

inline Entries beside(Side side, Entries a, Entries b, long m, long n) {
    return side == CUBLAS_SIDE_LEFT ? times(a, b, m) : times(b, a, n);
}

inline bool within(Fill fill, long i, long j) { return fill == CUBLAS_FILL_MODE_LOWER ? i >= j : i <= j; }

inline Entries triangle(Fill fill, Diag diag, Entries a) {
    return [=](long i, long j) { return i == j && diag == CUBLAS_DIAG_UNIT ? 1 : within(fill, i, j) ? a(i, j) : 0; };
}

inline Entries blend(Number alpha, Entries a, Number beta, Entries c) {
    return [=](long i, long j) { return alpha * a(i, j) + (beta == 0.0 ? 0 : beta * c(i, j)); };
}

inline void gemm(Op ta, Op tb, int m, int n, int k, Typed alpha, Stored a, Stored b, Typed beta, Stored c) {
    Dense(m, n, blend(alpha.scalar(), times(apply(ta, a), apply(tb, b), k), beta.scalar(), c)).write(c);
}

inline void symm(Op flip, Side side, Fill fill, int m, int n, Typed alpha, Stored a, Stored b, Typed beta, Stored c) {
    auto whole = [=](long i, long j) {
        return i == j && flip == CUBLAS_OP_C ? a(i, i).real() : within(fill, i, j) ? a(i, j) : apply(flip, a)(i, j);
    };
    Dense(m, n, blend(alpha.scalar(), beside(side, whole, b, m, n), beta.scalar(), c)).write(c);
}

inline void rank_k(Op flip, bool twice, Fill fill, Op op, int n, int k, Typed alpha, Stored a, Stored b, Typed beta, Stored c) {
    require(op == CUBLAS_OP_N || op == flip, "the manual does not define this operation");
    Entries product = op == CUBLAS_OP_N ? times(a, apply(flip, b), k) : times(apply(flip, a), b, k);
    Entries scaled = blend(alpha.scalar(), product, 0, c);
    Entries sum = blend(1, blend(1, scaled, twice, apply(flip, scaled)), beta.scalar(), c);
    for (long j = 0; j < n; j++)
        for (long i = 0; i < n; i++)
            if (within(fill, i, j)) c.set(i, j, i == j && flip == CUBLAS_OP_C ? sum(i, j).real() : sum(i, j));
}

// Solves op(a) x = x, for a triangle of `a`.
inline void substitute(Fill fill, Op op, Diag diag, Entries a, Dense& x) {
    Entries t = apply(op, triangle(fill, diag, a));
    bool is_lower = (fill == CUBLAS_FILL_MODE_LOWER) == (op == CUBLAS_OP_N);
    for (long col = 0; col < x.cols; col++)
        for (long step = 0; step < x.rows; step++) {
            long i = is_lower ? step : x.rows - 1 - step;
            for (long j = is_lower ? 0 : i + 1; j < (is_lower ? i : x.rows); j++) x(i, col) -= t(i, j) * x(j, col);
            x(i, col) /= t(i, i);
        }
}

inline void trsm(Side side, Fill fill, Op op, Diag diag, int m, int n, Typed alpha, Stored a, Stored b) {
    Entries scaled = blend(alpha.scalar(), b, 0, b);
    if (side == CUBLAS_SIDE_LEFT) {
        Dense x(m, n, scaled);
        substitute(fill, op, diag, a, x);
        return x.write(b);
    }
    Op flip = op == CUBLAS_OP_C ? CUBLAS_OP_C : CUBLAS_OP_T;
    Dense x(n, m, apply(flip, scaled));
    substitute(fill, op == CUBLAS_OP_N ? CUBLAS_OP_T : CUBLAS_OP_N, diag, a, x);
    Dense(m, n, apply(flip, x)).write(b);
}

// Returns `info`. With no room for pivots, it does not pivot.
inline int getrf(Dense& a, std::vector<int>& pivots) {
    auto size = [](Number z) { return std::abs(z.real()) + std::abs(z.imag()); };
    int info = 0;
    for (long j = 0; j < a.rows; j++) {
        if (!pivots.empty()) {
            long best = j;
            for (long i = j; i < a.rows; i++) best = size(a(i, j)) > size(a(best, j)) ? i : best;
            pivots[j] = best + 1;
            a.swap_rows(j, best);
        }
        if (a(j, j) == 0.0 && !info) info = j + 1;
        for (long i = j + 1; i < a.rows && a(j, j) != 0.0; i++) {
            a(i, j) /= a(j, j);
            for (long l = j + 1; l < a.rows; l++) a(i, l) -= a(i, j) * a(j, l);
        }
    }
    return info;
}

inline Dense getrs(Op op, Entries lu, const std::vector<int>& pivots, Dense x) {
    long swaps = pivots.size();
    if (op == CUBLAS_OP_N) {
        for (long i = 0; i < swaps; i++) x.swap_rows(i, pivots[i] - 1);
        substitute(CUBLAS_FILL_MODE_LOWER, op, CUBLAS_DIAG_UNIT, lu, x);
    }
    substitute(CUBLAS_FILL_MODE_UPPER, op, CUBLAS_DIAG_NON_UNIT, lu, x);
    if (op != CUBLAS_OP_N) {
        substitute(CUBLAS_FILL_MODE_LOWER, op, CUBLAS_DIAG_UNIT, lu, x);
        for (long i = swaps - 1; i >= 0; i--) x.swap_rows(i, pivots[i] - 1);
    }
    return x;
}

inline std::vector<int> read_pivots(const int* pivots, long n, long matrix) {
    std::vector<int> own(pivots ? n : 0);
    for (size_t i = 0; i < own.size(); i++) own[i] = device(pivots + matrix * n + i);
    return own;
}

inline int first_zero(Entries a, long n) {
    for (long i = 0; i < n; i++)
        if (a(i, i) == 0.0) return i + 1;
    return 0;
}

// Returns `info`.
inline int getri(long n, Entries lu, const std::vector<int>& pivots, Stored c) {
    getrs(CUBLAS_OP_N, lu, pivots, Dense(n, n, [](long i, long j) { return i == j; })).write(c);
    return first_zero(lu, n);
}

// Reflects the first `count` columns as LAPACK does, and applies that to the rest. Returns the scales.
inline std::vector<Number> geqrf(Dense& a, long count) {
    std::vector<Number> scales(count);
    for (long j = 0; j < count; j++) {
        double below = 0;
        for (long i = j + 1; i < a.rows; i++) below += norm(a(i, j));
        Number head = a(j, j);
        if (below == 0 && head.imag() == 0) continue;
        double beta = -std::copysign(std::sqrt(norm(head) + below), head.real());
        scales[j] = (beta - head) / beta;
        for (long i = j + 1; i < a.rows; i++) a(i, j) /= head - beta;
        a(j, j) = 1;
        for (long col = j + 1; col < a.cols; col++) {
            Number along;
            for (long i = j; i < a.rows; i++) along += conj(a(i, j)) * a(i, col);
            for (long i = j; i < a.rows; i++) a(i, col) -= conj(scales[j]) * along * a(i, j);
        }
        a(j, j) = beta;
    }
    return scales;
}

// Returns `info`.
inline int gels(int m, int n, int nrhs, Stored a, Stored c) {
    Dense both(m, n + nrhs, [=](long i, long j) { return j < n ? a(i, j) : c(i, j - n); });
    geqrf(both, n);
    Dense x(n, nrhs, [&](long i, long j) { return both(i, n + j); });
    substitute(CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, both, x);
    Dense(m, nrhs, [&](long i, long j) { return i < n ? x(i, j) : both(i, n + j); }).write(c);
    Dense(m, n, both).write(a);
    return first_zero(both, n);
}

inline void each_packed(Fill fill, long n, std::function<void(long, long, long)> visit) {
    for (long j = 0, at = 0; j < n; j++)
        for (long i = 0; i < n; i++)
            if (within(fill, i, j)) visit(i, j, at++);
}

// The index of a vector's element. A negative increment starts from the far end.
inline long nth(long i, long n, long inc) { return (inc < 0 ? i + 1 - n : i) * inc; }

inline Number dot(Op op, int n, Typed x, int incx, Typed y, int incy) {
    auto row = apply(op, [=](long i, long) { return x.get(nth(i, n, incx)); });
    return times(row, [=](long i, long) { return y.get(nth(i, n, incy)); }, n)(0, 0);
}
