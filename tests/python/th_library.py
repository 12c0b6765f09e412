"""Calls the real TH, in the torch 1.0.0 wheel, through ctypes."""

import ctypes
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = {"Byte": "u1", "Char": "i1", "Short": "i2", "Int": "i4", "Long": "i8", "Float": "f4", "Double": "f8"}
WHEEL = "--python-version 3.6 --abi cp36m --platform manylinux1_x86_64 torch==1.0.0"
LIBRARIES = ("libcaffe2.so", "libc10.so", "libcudart", "libgomp", "libmkldnn.so.0")
POINTER, INT64 = ctypes.c_void_p, ctypes.c_int64


class Description(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char * 64),)


def load() -> ctypes.CDLL:
    folder = Path.home() / ".cache/opforge/th"
    library = folder / "torch/lib/libcaffe2.so"
    if not library.exists():
        download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest", folder]
        subprocess.run([*download, *WHEEL.split()], check=True)
        with zipfile.ZipFile(next(folder.glob("torch-1.0.0*.whl"))) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if Path(name).name.startswith(LIBRARIES)])
    return ctypes.CDLL(str(library))


TH = load()


def call(name: str, result: Any, *args: Any) -> Any:
    function = TH[name]
    function.restype = result
    return function(*args)


def real(kind: str) -> Any:
    return np.ctypeslib.as_ctypes_type(np.dtype(DTYPES[kind]))


def wide(kind: str) -> Any:
    return ctypes.c_double if kind in ("Float", "Double") else INT64


def int64s(values: list[int] | None) -> Any:
    return None if values is None else (INT64 * len(values))(*values)


def make_storage(kind: str, data: np.ndarray) -> POINTER:
    storage = POINTER(call(f"TH{kind}Storage_newWithSize", POINTER, INT64(data.size)))
    ctypes.memmove(call(f"TH{kind}Storage_data", POINTER, storage), data.ctypes.data, data.nbytes)
    return storage


def make_tensor(kind: str, data: np.ndarray, offset: int, shape: list[int], strides: list[int]) -> POINTER:
    tensor = POINTER(call(f"TH{kind}Tensor_new", POINTER))
    geometry = INT64(offset), len(shape), int64s(shape), int64s(strides)
    call(f"TH{kind}Tensor_setStorageNd", None, tensor, make_storage(kind, data), *geometry)
    return tensor


def read_tensor(kind: str, tensor: POINTER) -> tuple[np.ndarray, int]:
    """The elements where they are, and their offset in the storage."""
    prefix, dtype = f"TH{kind}Tensor_", np.dtype(DTYPES[kind])
    dims = range(call(prefix + "nDimension", ctypes.c_int, tensor))
    shape = [call(prefix + "size", INT64, tensor, dim) for dim in dims]
    strides = [call(prefix + "stride", INT64, tensor, dim) * dtype.itemsize for dim in dims]
    offset = call(prefix + "storageOffset", INT64, tensor)
    if 0 in shape:
        return np.empty(shape, dtype), offset
    start = np.ctypeslib.as_array(call(prefix + "data", ctypes.POINTER(real(kind)), tensor), [1])
    return np.lib.stride_tricks.as_strided(start, shape, strides), offset
