"""The block of block.rs, in Python. A test holds the two to the same result."""

from torch import Tensor
from torch.nn import functional as F  # noqa: N812


def block(x: Tensor, w: dict[str, Tensor], heads: int) -> Tensor:
    batch, length, width = x.shape
    h = F.layer_norm(x, [width], weight=w["norm1"])
    qkv = F.linear(h, w["qkv"]).view(batch, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
    h = F.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], is_causal=True)
    x = x + F.linear(h.transpose(1, 2).reshape(batch, length, width), w["out"])
    h = F.layer_norm(x, [width], weight=w["norm2"])
    h = F.gelu(F.linear(h, w["up"]), approximate="tanh")
    return x + 0.5 * F.linear(h, w["down"])
