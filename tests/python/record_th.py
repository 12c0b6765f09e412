"""Records what the real TH does on th_cases.py, in tests/data/th.jsonl. Run it with a Python that has NumPy 2.

The first line has the input tensors. Each other is a call, and what it returned and changed, or that it failed.
"""

import ctypes
import json
import math
import os
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import th_library as th
import th_numpy
from th_cases import TENSORS, cases

DATA = Path(__file__).parents[1] / "data"
ROWS = [row.split("\t") for row in (DATA / "th.tsv").read_text().splitlines()[1:]]
# The first row of a name wins, which prefers the CPU's.
PROTOTYPES = {name.split("_", 1)[1]: (name, params, result) for name, params, result in reversed(ROWS)}


def prototype(kind: str, function: str) -> tuple[list[str], str]:
    """The parameters and the result under this prefix, with `real` and `accreal` for its numbers."""
    name, params, result = PROTOTYPES[function]
    own = name.split("Tensor")[0]
    numbers = {"float": "real", "char": "real", "double": "real" if own == "THDouble" else "accreal"}
    types = [numbers.get(each, each.replace(own, f"TH{kind}")) for each in [*params.split(", "), result]]
    return [each for each in types[:-1] if each not in ("", "THCState*")], types[-1]


def layout(kind: str, name: str) -> tuple[np.ndarray, int, list[int], list[int]]:
    data, shape, *view = TENSORS[name]
    offset, strides = view or (0, [math.prod(shape[dim + 1 :]) for dim in range(len(shape))])
    floats = np.array(data, "f8")
    return (
        (floats if kind in ("Float", "Double") else floats.astype("i8")).astype(th.DTYPES[kind]),
        offset,
        shape,
        strides,
    )


def number(value: Any) -> Any:
    """A float32 is spelled in its own fewest digits."""
    if isinstance(value, int | np.integer):
        return int(value)
    return (
        str(value)
        if not math.isfinite(value)
        else int(value)
        if value == int(value) and abs(value) < 1e15
        else float(str(value))
    )


def state(array: np.ndarray, offset: int | None, has_values: bool = True) -> list[Any]:
    values = [number(each) for each in array.flatten()] if has_values else None
    return [list(array.shape), [stride // array.itemsize for stride in array.strides], offset, values]


def keeps_values(function: str, args: list[Any]) -> bool:
    """Memory that was only allocated holds anything."""
    return not function.startswith("newWithSize") and not (function.startswith("resize") and args[0] in ("a", "new"))


def ask_library(kind: str, function: str, args: list[Any], keys: list[Any]) -> dict[str, Any]:
    params, result = prototype(kind, function)
    tensors = {key: th.make_tensor(key.split()[0], *layout(*key.split())) for key in named(keys)}
    numbers = {
        "int": ctypes.c_int,
        "int64": th.INT64,
        "ptrdiff": th.INT64,
        "real": th.real(kind),
        "accreal": th.wide(kind),
    }

    def passed(param: str, key: Any) -> Any:
        if param in numbers:
            return numbers[param](key if kind in ("Float", "Double") else int(key))
        if param == "int64*" or key is None:
            return th.int64s(key)
        if isinstance(key, list):
            return (th.POINTER * len(key))(*(tensors[each] for each in key))
        return (
            th.POINTER(th.call(f"TH{kind}Tensor_storage", th.POINTER, tensors[key]))
            if "Storage" in param
            else tensors[key]
        )

    def states() -> dict[str, Any]:
        has_values = keeps_values(function, args)
        return {key: state(*th.read_tensor(key.split()[0], tensor), has_values) for key, tensor in tensors.items()}

    if function == "freeCopyTo":
        th.call(f"TH{kind}Tensor_retain", None, tensors[keys[0]])
    before = states()
    returns = {**numbers, "void": None, "THDescBuff*": th.Description}.get(result, th.POINTER)
    value = th.call(f"TH{kind}Tensor_{function}", returns, *map(passed, params, keys))
    if "Tensor" in result:
        value = state(*th.read_tensor(kind, th.POINTER(value)), keeps_values(function, args))
    elif "Storage" in result:
        value = th.call(f"TH{kind}Storage_size", th.INT64, th.POINTER(value))
    elif result != "void":
        value = value.text.decode() if returns is th.Description else number(value)
    changed = {
        key: after for key, after in states().items() if after != before[key] or not keeps_values(function, args)
    }
    return {"result": value, "changed": changed}


def ask_numpy(kind: str, function: str, args: list[Any], keys: list[Any]) -> dict[str, Any]:
    params, result = prototype(kind, function)

    def passed(param: str, key: Any) -> Any:
        if isinstance(key, list):
            return [passed(param, each) for each in key]
        if not isinstance(key, str):
            return key
        storage, *geometry = layout(*key.split())
        return storage if "Storage" in param else th_numpy.over(storage, *geometry)

    value = th_numpy.FUNCTIONS[function](*map(passed, params, keys))
    describe = partial(state, offset=None, has_values=keeps_values(function, args))
    if result != "void":
        return {"result": describe(value) if "Tensor" in result else value, "changed": {}}
    written = zip(keys[0], value, strict=True) if isinstance(value, list) else [(keys[0], value)]
    return {"result": None, "changed": {key: describe(array) for key, array in written}}


def named(keys: list[Any]) -> list[str]:
    flat = [each for key in keys for each in (key if isinstance(key, list) else [key])]
    return [key for key in dict.fromkeys(flat) if isinstance(key, str)]


def in_child(ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """TH's errors end the process."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            os.write(writer, json.dumps(ask()).encode())
        except Exception:
            os.write(writer, json.dumps({"fault": traceback.format_exc()}).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        reply = pipe.read()
    os.waitpid(child, 0)
    outcome = json.loads(reply) if reply else {"error": True}
    assert "fault" not in outcome, f"{ask}: {outcome['fault']}"
    return outcome


def record(kind: str, function: str, args: list[Any]) -> dict[str, Any]:
    def key(param: str, arg: Any) -> Any:
        """A tensor's name with its type, which the prototype gives."""
        if isinstance(arg, list):
            return [key(param, each) for each in arg]
        return f"{param[2:].split('Tensor')[0].split('Storage')[0]} {arg}" if isinstance(arg, str) else arg

    params, _ = prototype(kind, function)
    keys = [key(param, arg) for param, arg in zip(params, args, strict=True)]
    if function not in th_numpy.FUNCTIONS:
        outcome = in_child(partial(ask_library, kind, function, args, keys))
    else:
        try:
            outcome = ask_numpy(kind, function, args, keys)
        except (ValueError, IndexError, TypeError):
            outcome = {"error": True}
    spelled = [number(each) if isinstance(each, float) else each for each in keys]
    return {
        "op": f"{kind} {function}",
        "args": spelled,
        **{name: each for name, each in outcome.items() if each not in (None, {})},
    }


def has_answer(kind: str, function: str) -> bool:
    """TH lacks some functions for some types, such as `abs` for bytes."""
    return function in th_numpy.FUNCTIONS or hasattr(th.TH, f"TH{kind}Tensor_{function}")


def main() -> None:
    calls = [record(kind, function, args) for kind, function, args in cases() if has_answer(kind, function)]
    inputs = {}
    for key in sorted({key for call in calls for key in named(call["args"]) if " " in key}):
        storage, offset, shape, strides = layout(*key.split())
        inputs[key] = [shape, strides, offset, [number(each) for each in storage]]
    lines = (json.dumps(line, separators=(",", ":")) + "\n" for line in [inputs, *calls])
    (DATA / "th.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
