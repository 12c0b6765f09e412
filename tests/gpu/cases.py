"""Prints calls of every cuBLAS routine, one JSON object a line, with NumPy's results.

A buffer is as short as BLAS allows, and its padding must come back untouched. `null` is NaN going in, and
unchecked coming out.
"""

import json
from itertools import product
from typing import Any

import numpy as np

Json = dict[str, Any]
RANDOM = np.random.default_rng(0)
DTYPES = {"F32": "float32", "F64": "float64", "C32": "complex64", "C64": "complex128", "F16": "float16"}
DTYPES |= {"BF16": "bfloat16", "I8": "int8", "CI8": "int8", "I32": "int32"}
LETTERS = {"s": "F32", "d": "F64", "c": "C32", "z": "C64", "h": "F16"}
SINGLE = [("F16", "F16"), ("BF16", "BF16"), ("I8", "F32"), ("F16", "F32"), ("BF16", "F32"), ("F32", "F32")]
COMPLEX = [("CI8", "C32"), ("C32", "C32")]
FILLS, SIDES, PADDING = ["lower", "upper"], ["left", "right"], 77
M, N, K, COUNT = 3, 5, 4, 2


def values(kind: str, *shape: int) -> np.ndarray:
    """Small integers, which every type holds exactly."""
    real, imaginary = RANDOM.integers(-3, 4, (2, *shape))
    return real + 1j * imaginary * kind.startswith("C")


def regular(kind: str, *shape: int) -> np.ndarray:
    """Well conditioned, with pivots that are neither tied nor in order."""
    return values(kind, *shape) + np.roll(np.eye(*shape[-2:]), 1, axis=0) * 32


def scalars(kind: str) -> tuple[complex, complex]:
    return (2 - 1j, -1 + 3j) if kind.startswith("C") else (2, -3)


def op(trans: str, a: np.ndarray) -> np.ndarray:
    """Each is its own inverse."""
    return a if trans == "N" else a.swapaxes(-1, -2) if trans == "T" else a.swapaxes(-1, -2).conj()


def mask(fill: str, n: int) -> np.ndarray:
    return np.tri(n, dtype=bool) if fill == "lower" else np.tri(n, dtype=bool).T


def pairs(flat: Any) -> list[float | None]:
    return [None if np.isnan(part) else part for part in np.array(flat, complex).ravel().view(float).tolist()]


def buffer(kind: str, before: Any, after: Any = None) -> Json:
    if kind == "CI8":
        before = np.array(before, complex).view(float)
    return {"dtype": DTYPES[kind], "before": pairs(before), "after": pairs(before if after is None else after)}


def leading(a: np.ndarray) -> int:
    return a.shape[-2] // 4 * 4 + 4 * (1 + a.shape[-1] % 2)


def stored(a: np.ndarray | None) -> np.ndarray | None:
    """Column by column, and matrix after matrix."""
    if a is None:
        return None
    padded = np.full((*a.shape[:-2], a.shape[-1], leading(a)), PADDING, complex)
    padded[..., : a.shape[-2]] = op("T", a)
    return padded.ravel()[: padded.size - leading(a) + a.shape[-2]]


def matrix(kind: str, a: np.ndarray, after: np.ndarray | None = None) -> list[Any]:
    return [buffer(kind, stored(a), stored(after)), leading(a)]


def typed(kind: str, a: np.ndarray, after: np.ndarray | None = None) -> list[Any]:
    return [buffer(kind, stored(a), stored(after)), kind, leading(a)]


def listed(kind: str, a: np.ndarray, after: np.ndarray | None = None) -> list[Any]:
    return [[matrix(kind, each, None if after is None else after[at])[0] for at, each in enumerate(a)], leading(a)]


def strided(kind: str, a: np.ndarray, after: np.ndarray | None = None, form: Any = matrix) -> list[Any]:
    return [*form(kind, a, after), leading(a) * a.shape[-1] if a.ndim == 3 else 0]


def spaced(x: np.ndarray, inc: int) -> np.ndarray:
    flat = np.full((len(x) - 1) * abs(inc) + 1, PADDING, complex)
    flat[::inc] = x
    return flat


def case(name: str, *args: Any, result: complex | None = None) -> None:
    spelled = [{"number": pairs(arg)} if isinstance(arg, complex) else arg for arg in args]
    print(json.dumps({"op": f"cublas::{name}", "args": spelled, "result": None if result is None else pairs(result)}))


def gemm(name: str, kinds: tuple[str, str], form: Any, batch: tuple[int, ...] = (), last: tuple[str, ...] = ()) -> None:
    source, target = kinds
    sizes = [("NN", K), ("NT", K), ("TN", K), ("CC", K), ("TN", 0)]
    for (ta, tb), k in sizes if target != "I32" else [("TN", K)]:
        (alpha, beta), c = scalars(target), values(target, *batch, M, N)
        # A stride of 0 repeats `a`.
        a_batch = () if "Strided" in name and tb == "T" else batch
        a, b = values(source, *a_batch, M, k), values(source, *batch, k, N)
        expected = alpha * a @ b + beta * c
        if ta + tb == "NN":
            beta, c, expected = 0, c * np.nan, alpha * a @ b
        inputs = [*form(source, op(ta, a)), *form(source, op(tb, b))]
        case(name, ta, tb, M, N, k, alpha, *inputs, beta, *form(target, c, expected), *batch, *last)


def rank_k(name: str, kinds: tuple[str, str], flip: str, form: Any = matrix) -> None:
    source, target = kinds
    for fill, trans in product(FILLS, ["N", flip]):
        (alpha, beta), a, b, c = scalars(target), values(source, N, K), values(source, N, K), values(target, N, N)
        is_double, has_b = "2k" in name, "2k" in name or "kx" in name
        b = b if is_double else a * np.arange(K) if has_b else a
        if flip == "C":
            alpha, beta = alpha if is_double else alpha.real, beta.real
            c -= 1j * np.diag(c.diagonal().imag)
        update = alpha * a @ op(flip, b)
        expected = np.where(mask(fill, N), update + is_double * op(flip, update) + beta * c, c)
        inputs = [*form(source, op(trans, a)), *(form(source, op(trans, b)) if has_b else [])]
        case(name, fill, trans, N, K, alpha, *inputs, beta, *form(target, c, expected))


def symm(name: str, kind: str, flip: str) -> None:
    for side, fill in product(SIDES, FILLS):
        (alpha, beta), b, c, order = scalars(kind), values(kind, M, N), values(kind, M, N), M if side == "left" else N
        a = values(kind, order, order)
        a += op(flip, a)
        expected = alpha * (a @ b if side == "left" else b @ a) + beta * c
        half = matrix(kind, np.where(mask(fill, order), a, PADDING))
        case(name, side, fill, M, N, alpha, *half, *matrix(kind, b), beta, *matrix(kind, c, expected))


def triangular(letter: str, kind: str) -> None:
    for side, fill, trans, diag in product(SIDES, FILLS, "NTC", ["unit", "nonunit"]):
        order, b, alpha = M if side == "left" else N, values(kind, COUNT, M, N), scalars(kind)[0]
        a = values(kind, COUNT, order, order) / 4 + 2 * np.eye(order)
        t = op(trans, np.where(np.eye(order) * (diag == "unit"), 1, a * mask(fill, order)))
        times, over = (alpha * (each @ b if side == "left" else b @ each) for each in (t, np.linalg.inv(t)))
        head = [side, fill, trans, diag, M, N, alpha]
        case(letter + "trmm", *head, *matrix(kind, a[0]), *matrix(kind, b[0]), *matrix(kind, b[1], times[0]))
        case(letter + "trsm", *head, *matrix(kind, a[0]), *matrix(kind, b[0], over[0]))
        case(letter + "trsmBatched", *head, *listed(kind, a), *listed(kind, b, over), COUNT)


def elementwise(letter: str, kind: str) -> None:
    (alpha, beta), (a, b, c) = scalars(kind), values(kind, 3, M, N)
    for ta, tb in ["NT", "CN"]:
        terms = [alpha, *matrix(kind, op(ta, a)), beta, *matrix(kind, op(tb, b))]
        case(letter + "geam", ta, tb, M, N, *terms, *matrix(kind, c, alpha * a + beta * b))
    for side, inc in product(SIDES, [2, -3]):
        x = values(kind, M if side == "left" else N)
        expected = matrix(kind, c, x[:, None] * a if side == "left" else a * x)
        case(letter + "dgmm", side, M, N, *matrix(kind, a), buffer(kind, spaced(x, inc)), inc, *expected)
    for fill in FILLS:
        whole, other = values(kind, 2, N, N)
        packed = whole.T[mask(fill, N).T]
        case(letter + "trttp", fill, N, *matrix(kind, whole), buffer(kind, packed * 0, packed))
        case(
            letter + "tpttr", fill, N, buffer(kind, packed), *matrix(kind, other, np.where(mask(fill, N), whole, other))
        )


def factorisations(letter: str, kind: str) -> None:
    # NumPy has no LU, so the matrices are made from known factors. `L` is small, which fixes the pivots.
    lower = np.tril(values(kind, COUNT, N, N), -1) / 8
    upper = np.triu(values(kind, COUNT, N, N)) + 8 * np.eye(N)
    lu, a, swaps = lower + upper, (lower + np.eye(N)) @ upper, np.array([[3, 2, 5, 5, 5], [1, 4, 4, 4, 5]])
    for each, row in product(range(COUNT), reversed(range(N))):
        a[each, [row, swaps[each, row] - 1]] = a[each, [swaps[each, row] - 1, row]]
    pivots, info = buffer("I32", swaps), buffer("I32", [9] * COUNT, [0] * COUNT)
    inverse, b = listed(kind, a * 0, np.linalg.inv(a)), values(kind, COUNT, N, M)
    case(letter + "getrfBatched", N, *listed(kind, a, lu), buffer("I32", swaps * 0, swaps), info, COUNT)
    case(letter + "getrfBatched", N, *listed(kind, (lower + np.eye(N)) @ upper, lu), None, info, COUNT)
    case(letter + "getriBatched", N, *listed(kind, lu), pivots, *inverse, info, COUNT)
    case(letter + "matinvBatched", N, *listed(kind, a), *inverse, info, COUNT)
    for trans in "NTC":
        solved = listed(kind, b, np.linalg.solve(op(trans, a), b))
        case(letter + "getrsBatched", trans, N, M, *listed(kind, lu), pivots, *solved, COUNT)

    tall, b = regular(kind, COUNT, N, M) + 8 * np.eye(N, M), values(kind, COUNT, N, K)
    reflectors, scales = np.linalg.qr(tall, mode="raw")
    tau = [buffer(kind, each * 0, each) for each in scales]
    case(letter + "geqrfBatched", N, M, *listed(kind, tall, op("T", reflectors)), tau, COUNT)
    nearest = np.concatenate([np.linalg.pinv(tall) @ b, b[:, M:] * np.nan], axis=1)
    case(
        letter + "gelsBatched", "N", N, M, K, *listed(kind, tall, tall * np.nan), *listed(kind, b, nearest), info, COUNT
    )


def vectors(kind: str) -> None:
    wide, real = "F32" if kind.endswith("16") else kind, kind.replace("C", "F")
    (x, y), alpha = values(kind, 2, N), scalars(kind)[0]

    def vector(before: np.ndarray, inc: int, after: np.ndarray | None = None) -> list[Any]:
        return [buffer(kind, spaced(before, inc), None if after is None else spaced(after, inc)), kind, inc]

    case("nrm2Ex", N, *vector(x, 2), real, wide.replace("C", "F"), result=np.linalg.norm(x))
    case("scalEx", N, alpha, wide, *vector(x, 2, alpha * x), wide)
    for incx, incy in [(2, 3), (-2, 1), (1, -3)]:
        case("dotEx", N, *vector(x, incx), *vector(y, incy), kind, wide, result=x @ y)
        case("dotcEx", N, *vector(x, incx), *vector(y, incy), kind, wide, result=np.vdot(x, y))
        case("axpyEx", N, alpha, wide, *vector(x, incx), *vector(y, incy, alpha * x + y), wide)


def mixed() -> None:
    for kinds in SINGLE + COMPLEX:
        gemm("sgemmEx" if kinds in SINGLE else "cgemmEx", kinds, typed)
    rows = [("F32", kinds) for kinds in SINGLE + COMPLEX] + [("F16", ("F16", "F16")), ("I32", ("I8", "I32"))]
    rows += [("F64", (kind, kind)) for kind in ["F64", "C64"]]
    rows += [("F32Fast" + fast, (kind, kind)) for fast in ["F16", "BF16", "TF32"] for kind in ["F32", "C32"]]
    for compute, kinds in rows:
        gemm("gemmEx", kinds, typed, last=(compute, "default"))
        gemm("gemmStridedBatchedEx", kinds, lambda *args: strided(*args, form=typed), (COUNT,), (compute, "default"))
    for kinds, suffix in product(COMPLEX, ["Ex", "3mEx"]):
        rank_k("csyrk" + suffix, kinds, "T", typed)
        rank_k("cherk" + suffix, kinds, "C", typed)


def main() -> None:
    for letter, kind in LETTERS.items():
        same = (kind, kind)
        gemm(letter + "gemm", same, matrix)
        gemm(letter + "gemmStridedBatched", same, strided, (COUNT,))
        if letter == "h":
            continue
        gemm(letter + "gemmBatched", same, listed, (COUNT,))
        for prefix, flip in [("sy", "T"), ("he", "C")][: 1 + (letter in "cz")]:
            symm(letter + prefix + "mm", kind, flip)
            for suffix in ["rk", "r2k", "rkx"]:
                rank_k(letter + prefix + suffix, same, flip)
        if letter in "cz":
            gemm(letter + "gemm3m", same, matrix)
        for family in [triangular, elementwise, factorisations]:
            family(letter, kind)
    gemm("cgemm3mStridedBatched", ("C32", "C32"), strided, (COUNT,))
    for kind in ["F16", "BF16", "F32", "F64", "C32", "C64"]:
        vectors(kind)
    mixed()


main()
