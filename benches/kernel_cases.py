"""The functional form of each op that has a tuned kernel, at one size."""

import math

import torch
from cases import Case, aten

UNARY = "neg abs sign relu square floor round reciprocal exp expm1 tanh sigmoid sin cos elu hardsigmoid hardswish \
    hardtanh leaky_relu log_sigmoid softplus sum mean max argmax nonzero histc sort"
POSITIVE = "sqrt rsqrt log log1p"
BINARY = "add.Tensor sub.Tensor mul.Tensor div.Tensor maximum lt.Tensor eq.Tensor hardsigmoid_backward \
    hardswish_backward mse_loss l1_loss smooth_l1_loss huber_loss soft_margin_loss"


def op(name: str) -> object:
    base, _, overload = name.partition(".")
    return getattr(getattr(aten, base), overload or "default")


def at_size(count: int) -> list[Case]:
    torch.manual_seed(count)
    x, y, z, positive = torch.randn(count), torch.randn(count), torch.randn(count), torch.rand(count) + 0.1
    mask, one = torch.rand(count) < 0.5, torch.tensor(1.0)
    columns = min(2 * math.isqrt(count) // 2 * 2 + 6, 1002)
    rows = count // columns
    grid, classes = x[: rows * columns].view(rows, columns), torch.randint(columns, (rows,))
    labels = torch.full((rows, columns), -1).scatter_(
        1, torch.tensor([[0, 1]]).expand(rows, 2), classes[:, None].expand(rows, 2)
    )
    edges = torch.linspace(-3, 3, min(1000, count))
    lists = [list(each.chunk(8)) for each in (x, y, positive)]
    given = {name: (x,) for name in UNARY.split()} | {name: (positive,) for name in POSITIVE.split()}
    every = (
        given
        | {name: (x, y) for name in BINARY.split()}
        | {
            "add.Scalar": (x, 1.5),
            "mul.Scalar": (x, 1.5),
            "gt.Scalar": (x, 0.5),
            "clamp": (x, -1.0, 1.0),
            "addcmul": (x, y, z),
            "lerp.Scalar": (x, y, 0.1),
            "sum.dim_IntList": (grid, [1]),
            "amax": (grid, [1]),
            "max.dim": (grid, 1),
            "glu": (grid,),
            "glu_backward": (grid[:, : columns // 2], grid, 1),
            "elu_backward": (x, 1, 1, 1, False, y),
            "hardtanh_backward": (x, y, -1, 1),
            "leaky_relu_backward": (x, y, 0.01, False),
            "log_sigmoid_backward": (x, y, positive),
            "softplus_backward": (x, y, 1, 20),
            "mse_loss_backward": (one, x, y, 1),
            "smooth_l1_loss_backward": (one, x, y, 1, 1.0),
            "huber_loss_backward": (one, x, y, 1, 1.0),
            "soft_margin_loss_backward": (one, x, y, 1),
            "nll_loss": (grid, classes),
            "nll_loss_backward": (one, grid, classes, None, 1, -100, torch.tensor(float(rows))),
            "multi_margin_loss": (grid, classes),
            "multi_margin_loss_backward": (one, grid, classes, 1, 1),
            "multilabel_margin_loss": (grid, labels),
            "_foreach_add.List": (lists[0], lists[1]),
            "_foreach_addcdiv.Scalar": tuple(lists),
            "_foreach_sigmoid": (lists[0],),
            "_foreach_norm.Scalar": (lists[0],),
            "bucketize.Tensor": (x, edges),
            "searchsorted.Tensor": (edges, x),
            "masked_fill.Scalar": (x, mask, 0.0),
            "masked_select": (x, mask),
            "masked_scatter": (x, mask, y),
            "topk": (x, 10),
        }
    )
    return [Case(op(name), args) for name, args in every.items()]
