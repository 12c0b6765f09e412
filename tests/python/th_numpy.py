"""NumPy's answers for the TH functions that the torch 1.0.0 library lacks, or has only as C++.

A tensor is a view of its storage. Each function returns the new state of what it writes, or else its result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Sizes = list[int]


def over(storage: np.ndarray, offset: int, size: Sizes, stride: Sizes | None) -> np.ndarray:
    strides = stride and [each * storage.itemsize for each in stride]
    return np.ndarray(size, storage.dtype, storage, offset * storage.itemsize, strides)


def resized(tensor: np.ndarray, size: Sizes, stride: Sizes | None = None) -> np.ndarray:
    if list(tensor.shape) == size and not stride:
        return tensor
    return over(tensor.base, 0, size, stride) if tensor.size else np.empty(size, tensor.dtype)


def stored(result: np.ndarray, values: np.ndarray) -> np.ndarray:
    if result.shape != values.shape:
        return values.copy()
    result[...] = values
    return result


def bools(mask: np.ndarray, tensor: np.ndarray) -> np.ndarray:
    return np.array([False, True])[mask].reshape(tensor.shape)


def masked_write(tensor: np.ndarray, mask: np.ndarray, values: Any) -> np.ndarray:
    tensor[bools(mask, tensor)] = values
    return tensor


def with_reduced_dim(result: np.ndarray, rank: int, dim: int, keepdim: int) -> np.ndarray:
    return np.expand_dims(result, dim) if result.size and not keepdim and result.ndim == rank - 1 else result


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "zeros": lambda result, size: stored(result, np.zeros(size, result.dtype)),
    "ones": lambda result, size: stored(result, np.ones(size, result.dtype)),
    "reshape": lambda result, tensor, size: stored(result, tensor.reshape(size)),
    "preserveReduceDimSemantics": with_reduced_dim,
    "newSizeOf": lambda tensor: list(tensor.shape),
    "newStrideOf": lambda tensor: [stride // tensor.itemsize for stride in tensor.strides],
    "isSize": lambda tensor, size: int(list(tensor.shape) == size),
    "newExpand": np.broadcast_to,
    "expand": lambda _, tensor, size: np.broadcast_to(tensor, size),
    "expandNd": lambda _, tensors, count: list(np.broadcast_arrays(*tensors[:count])),
    "newView": lambda tensor, size: tensor.reshape(size, copy=False),
    "newWithSize": lambda size, stride: over(np.empty(64), 0, size, stride),
    "newWithStorage": over,
    "setStorage": lambda _, *geometry: over(*geometry),
    "resize": resized,
    "maskedFillByte": masked_write,
    "maskedCopyByte": lambda tensor, mask, source: masked_write(tensor, mask, source.flatten()[: mask.sum()]),
    "maskedSelectByte": lambda result, source, mask: stored(result, source[bools(mask, source)]),
}
