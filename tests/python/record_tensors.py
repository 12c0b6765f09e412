"""Records torch's tensors, printing, indexing and arithmetic. Usage: record_tensors.py FOLDER"""

import contextlib
import sys

import torch
from recording import Recording

DTYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
# Each is evaluated on `x`, a 2x3x4 range, and keyed by its own text. Rust spells the same in ergonomics.rs.
EXPRESSIONS = """
x[1]; x[-1, 2]; x[:, 1:]; x[..., :-1]; x[0, ::2]; x[None, :, None, 1]; x[:, 1:3, ...]; x[:]; x[-2**62:]; x[:, -2:]
x[[1, 0]]; x[:, i]; x[i, :, i]; x[1, :, i]; x[x > 20]; x[x[:, :, 0] > 3, 1:]; x[..., i[:, None]]; x[i[0]]
x[x.sum() > 0]; x[2]; x[0, 0, 0, 0]; x[:, [3]]
x + x; x - 1; 1 - x; x * 0.5; 2 / (x + 1); x / 2; -x % 5; 7 % (x + 1); x & 6; ~x; (x > 3) | (x < 2); x ^ x[0]; x << 2
x.int() + 2.5; (x / 1000).half() * 1e5; 1e5 * (x / 1000).half(); 0.5 * x; 2**40 + x.float(); x.pow(2); x.clamp(max=3)
x.masked_fill(x > 5, -1); x.sum(1); x.float().mean([0, 2], keepdim=True); torch.cat([x, x], 1)
torch.where(x > 5, x, -x)
torch.einsum("abc,abd->cd", x, x); torch.linspace(0, 1, 3); torch.arange(1, 2, 0.25); torch.full([2], 7); torch.eye(2)
"""
ASSIGNMENTS = (
    "x[0] = 7; x[:, 1:] = x[:, :1] * 1; x[x > 20] = -1; x[i, :, i] = x[0, :, 0] * 2; x[0, 0] = x[1:, 2:, :] * 1"
)


def printable() -> list[torch.Tensor]:
    torch.manual_seed(0)
    shapes = [(), (0,), (2, 0), (1,), (7,), (40,), (3, 4), (2, 2, 30), (2000,), (50, 50), (2, 8, 100), (7, 7, 7, 7)]
    inf, nan = float("inf"), float("nan")
    tensors = [torch.tensor(row) for row in ([1.0, inf, nan], [-inf, 0.5], [0.0, -0.0], [1e-5, 1], [1e9], [1.0, 2000])]
    for noise in map(torch.randn, shapes):
        tensors += [noise, noise.double() * 1e6, (noise * 9).round(), (noise * 999).long(), noise.int(), noise > 0]
        tensors += [noise.bfloat16(), torch.complex(noise, noise * -3), noise.abs().add(1).half()]
    return tensors


def main(folder: str) -> None:
    with Recording(folder) as recording:
        for name in DTYPES.split():
            recording.call(name, lambda: torch.tensor([1, 3]).to(getattr(torch, name)))  # noqa: B023
        for tensor in printable():
            recording.call("print", tensor.__repr__, [tensor])
        recording.call("seeded", lambda: torch.randn(5, generator=torch.Generator().manual_seed(42)))
        for text in EXPRESSIONS.strip().replace("\n", "; ").split("; ") + ASSIGNMENTS.split("; "):
            x, i = torch.arange(24).view(2, 3, 4), torch.tensor([1, 0])
            code = compile(text, text, "exec" if " = " in text else "eval")
            with contextlib.suppress(IndexError):
                scope = {"torch": torch, "x": x, "i": i}
                recording.call(text, lambda: eval(code, scope), [x, i], any_error=True)  # noqa: B023


if __name__ == "__main__":
    main(sys.argv[1])
