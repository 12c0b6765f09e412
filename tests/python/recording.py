"""Writes calls and their outcomes for the Rust tests to replay.

A recording is a folder: `calls.jsonl` has one call a line, and `storages.bin` the bytes that its tensors refer to.
"""

import ctypes
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

SEED = 7
MAX_STORAGE_BYTES = 1 << 17
COMPRESSED_ROWS = (torch.sparse_csr, torch.sparse_bsr)


class UnrecordableError(Exception):
    """The value has no place in a recording."""


def spelled(value: object) -> str:
    return str(value).removeprefix("torch.")


def contents(storage: torch.UntypedStorage) -> bytes:
    on_host = storage.cpu()
    return ctypes.string_at(on_host.data_ptr(), on_host.nbytes())


class Encoder:
    """Encodes the values of one moment. Tensors that share a storage go on sharing it."""

    def __init__(self, blob: bytearray) -> None:
        self.blob = blob
        self.spans: dict[int, list[int]] = {}
        self.alive: list[torch.Tensor] = []

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, complex):
            return {"complex": [self.encode(value.real), self.encode(value.imag)]}
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, torch.Tensor):
            return self.tensor(value)
        if isinstance(value, torch.Generator) and value.device.type == "cpu":
            return {"generator": value.initial_seed()}
        for kind in (torch.dtype, torch.device, torch.layout, torch.memory_format):
            if isinstance(value, kind):
                return {kind.__name__: spelled(value)}
        raise UnrecordableError(type(value))

    def tensor(self, tensor: torch.Tensor) -> dict[str, Any]:
        is_special = tensor.is_nested or tensor.is_quantized or tensor.is_mkldnn or tensor._is_zerotensor()
        if is_special or tensor.device.type not in ("cpu", "cuda"):
            raise UnrecordableError("an exotic tensor")
        self.alive.append(tensor)
        identity = next(index for index, seen in enumerate(self.alive) if seen is tensor)
        if tensor.layout != torch.strided:
            return self.sparse(tensor.detach())
        storage = tensor.untyped_storage()
        if storage.nbytes() > MAX_STORAGE_BYTES or tensor.numel() > MAX_STORAGE_BYTES:
            raise UnrecordableError("a large tensor")
        if storage._cdata not in self.spans:
            # The padding gives an empty storage a start of its own.
            self.blob += b"\0"
            self.spans[storage._cdata] = [len(self.blob), storage.nbytes()]
            self.blob += contents(storage)
        return {
            "identity": identity,
            "storage": self.spans[storage._cdata],
            "dtype": spelled(tensor.dtype),
            "device": spelled(tensor.device),
            "shape": list(tensor.shape),
            "strides": list(tensor.stride()),
            "offset": tensor.storage_offset(),
            "conj": tensor.is_conj(),
            "neg": tensor.is_neg(),
        }

    def sparse(self, tensor: torch.Tensor) -> dict[str, Any]:
        if tensor.is_sparse:
            parts = [tensor._indices(), tensor._values()]
        elif tensor.layout in COMPRESSED_ROWS:
            parts = [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
        else:
            parts = [tensor.ccol_indices(), tensor.row_indices(), tensor.values()]
        return {
            "sparse": spelled(tensor.layout),
            "parts": self.encode(parts),
            "shape": list(tensor.shape),
            "coalesced": tensor.is_sparse and tensor.is_coalesced(),
        }


class Recording:
    def __init__(self, folder: str) -> None:
        self.lines = (Path(folder) / "calls.jsonl").open("w")
        self.storages = (Path(folder) / "storages.bin").open("wb")

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.lines.close()
        self.storages.close()

    def call(
        self,
        name: str,
        run: Callable[[], Any],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
        **notes: Any,
    ) -> Any:
        """Runs `run`, and records it as the call of `name`, with the state of its arguments before and after."""
        kwargs, blob = kwargs or {}, bytearray()
        try:
            before = Encoder(blob).encode([args, list(kwargs.values())])
        except UnrecordableError:
            return run()
        line = {"op": name, "before": before, "keywords": list(kwargs), **notes}
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            generator.manual_seed(SEED)
        try:
            result = run()
        except Exception as error:
            self.write({**line, "error": str(error)}, blob)
            raise
        try:
            encoder = Encoder(blob)
            after = encoder.encode([args, list(kwargs.values())]) if notes.get("writes", True) else None
            self.write({**line, "after": after, "result": encoder.encode(result)}, blob)
        except UnrecordableError:
            pass
        return result

    def write(self, line: dict[str, Any], blob: bytearray) -> None:
        print(json.dumps({**line, "blob": [self.storages.tell(), len(blob)]}), file=self.lines)
        self.storages.write(blob)
