"""Spells a case's call in C++, for opforge and for tch."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from cases import Case


def kind_of(param: Any) -> tuple[str, bool]:
    """The parameter's type without its `Optional`, and whether it had one."""
    kind = str(param.real_type)
    return (kind[9:-1], True) if kind.startswith("Optional[") else (kind, False)


def literal(value: Any, kind: str, infinity: str) -> str:
    if isinstance(value, float) and math.isinf(value):
        return f"{'-' * (value < 0)}{infinity}"
    return json.dumps(bool(value) if "bool" in kind else float(value) if "float" in kind else value)


def items(param: Any, value: Any, kind: str, infinity: str) -> str:
    listed = value if isinstance(value, list | tuple) else [value] * (param.N or 1)
    return ", ".join(literal(item, kind, infinity) for item in listed)


def tensor_argument(case: Case, param: Any, kind: str) -> str | None:
    """Drivers hold each parameter's tensors in `t`."""
    names = list(case.inputs())
    return f"t[{names.index(param.name)}]{'[0]' * (kind == 'Tensor')}" if param.name in names else None


def cpp(case: Case) -> str:
    """The call of the op's own symbol, which is what `at::add` and its kin inline to."""
    schema, locals_, args = case.op._schema, [], []
    for index, (param, value) in enumerate(case.bound()):
        kind, is_optional = kind_of(param)
        is_symbolic = bool(re.search(rf"SymInt\S* {param.name}\b", str(schema)))
        if tensor := tensor_argument(case, param, kind):
            locals_.append(f"{'std::optional<at::Tensor>' if is_optional else 'auto&'} a{index} = {tensor};")
        elif value is None:
            args.append("std::nullopt")
            continue
        elif kind.startswith("List"):
            item = "c10::SymInt" if is_symbolic else {"List[int]": "int64_t", "List[float]": "double"}[kind]
            locals_.append(f"std::vector<{item}> v{index}{{{items(param, value, kind, 'INFINITY')}}};")
            locals_.append(f"c10::ArrayRef<{item}> a{index} = v{index};")
        else:
            args.append(literal(value, kind, "INFINITY"))
            continue
        args.append(f"a{index}")
    name = "_".join(filter(None, [schema.name.removeprefix("aten::"), schema.overload_name]))
    return f"{' '.join(locals_)} while (n--) at::_ops::{name}::call({', '.join(args)});"


def rust_argument(case: Case, param: Any, value: Any) -> str:
    kind, _ = kind_of(param)
    if tensor := tensor_argument(case, param, kind):
        return f"&{tensor}{'[..]' * (kind != 'Tensor')}"
    if value is None:
        return "None"
    if kind.startswith("List"):
        return (
            f"<[{'f64' if 'float' in kind else 'i64'}; _]>::as_slice(&[{items(param, value, kind, 'f64::INFINITY')}])"
        )
    return literal(value, kind, "f64::INFINITY") + "i64" * (type(value) is int and kind in ("int", "number"))


def wrapped(case: Case, param: Any, value: Any, is_option: bool) -> str:
    argument = rust_argument(case, param, value)
    return f"Some({argument})" if is_option and value is not None else argument


def typed(case: Case, wrapper_of: Callable[[Any], str]) -> str:
    params = sorted(case.bound(), key=lambda pair: not pair[0].is_out)
    args = [wrapped(case, param, value, kind_of(param)[1] and kind_of(param)[0] != "number") for param, value in params]
    return f"ops::{wrapper_of(case.op)}({', '.join(args)})"


def by_name(case: Case) -> str:
    """With the bare name and the arguments as given, so that look-up, matching and defaults are all timed."""
    spelled = {param.name: rust_argument(case, param, value) for param, value in case.bound()}
    args = list(spelled.values())[: len(case.args)] + [f"{name} = {spelled[name]}" for name in case.kwargs]
    return f'call!(black_box("{case.op.overloadpacket.__name__}"), {", ".join(args)})'


def tch(case: Case, source: str) -> str | None:
    """tch's method for the overload, found in its source. It has none for some ops, and drops some parameters."""
    base, overload = case.op.overloadpacket.__name__, case.op._schema.overload_name.lower()
    stem = f"internal{base}" if base.startswith("_") else base
    suffixed = f"{stem[:-1]}_{overload}_" if stem.endswith("_") else f"{stem}_{overload}"
    bound = {param.name.lower(): (param, value) for param, value in case.bound()}
    for name in (suffixed, stem) if overload else (stem,):
        signature = re.search(rf"pub fn f_{name}(<[^(]*>)?\((.*?)\)\s*->", source, re.DOTALL)
        declared = dict(re.findall(r"(\w+)(?:: ([^,]+))?(?:,|$)", signature[2].strip())) if signature else {}
        dropped = [value != param.default_value for key, (param, value) in bound.items() if key not in declared]
        if not signature or not set(declared) <= set(bound) or any(each is not False for each in dropped):
            continue
        args = [tch_argument(case, *bound[key], kind) for key, kind in declared.items()]
        if None not in args:
            if "&mut self" in signature[2]:
                args[0] = "&mut first"
            return f"Tensor::f_{name}({', '.join(map(str, args))})"
    return None


def tch_argument(case: Case, param: Any, value: Any, kind: str) -> str | None:
    if value is None:
        return {"Option<T>": "None::<&Tensor>", "impl IntListOption": "None::<&[i64]>"}.get(
            kind, "None" if "Option" in kind else None
        )
    if "Reduction" in kind:
        return f"tch::Reduction::Other({value})"
    if (kind_of(param)[0] == "number") != (kind == "S"):
        return None
    return wrapped(case, param, value, kind.startswith("Option"))
