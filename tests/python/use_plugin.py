"""Uses the example plugin and the test one as a Python user would. Usage: use_plugin.py EXAMPLE.so TEST.so FOLDER"""

import sys
import unittest
from datetime import timedelta

import torch
from torch import distributed, nn

torch.ops.load_library(sys.argv[1])
rms_norm = torch.ops.example.rms_norm.default
HAS_LISTS = torch.__version__ >= "2.10"


class Model(nn.Module):
    def __init__(self, norm: object = rms_norm) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.weight, self.norm = nn.Linear(6, 8), nn.Parameter(torch.rand(8)), norm

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(self.linear(x), self.weight, 1e-6).tanh()


def reference() -> Model:
    return Model(lambda x, weight, eps: torch.rms_norm(x, [8], weight, eps))


def gradients(model: nn.Module, x: torch.Tensor) -> list[torch.Tensor]:
    model.zero_grad()
    model(x).mean().backward()
    return [each.grad for each in model.parameters()]


def train_as(rank: int) -> None:
    store = distributed.FileStore(f"{sys.argv[3]}/store", 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=timedelta(seconds=60))
    x = torch.arange(24.0).view(2, 2, 6).sin()
    torch.testing.assert_close(
        gradients(nn.parallel.DistributedDataParallel(Model()), x[rank]), gradients(reference(), x)
    )
    distributed.destroy_process_group()


class Plugin(unittest.TestCase):
    def test_values_and_gradients(self) -> None:
        x = torch.randn(700, 6)
        torch.testing.assert_close([Model()(x), gradients(Model(), x)], [reference()(x), gradients(reference(), x)])
        args = (
            torch.randn(3, 2, dtype=torch.float64).t().requires_grad_(),
            torch.randn(3).double().requires_grad_(),
            0.1,
        )
        self.assertTrue(torch.autograd.gradcheck(rms_norm, args) and torch.autograd.gradgradcheck(rms_norm, args))

    def test_errors_are_exceptions(self) -> None:
        with self.assertRaisesRegex(RuntimeError, r"the weight's shape is \[3\], not \[2\]"):
            rms_norm(torch.ones(2), torch.ones(3), 0.1)
        with self.assertRaisesRegex(RuntimeError, "no kernel takes int64 on cpu"):
            rms_norm(torch.ones(2).long(), torch.ones(2), 0.1)
        with self.assertRaisesRegex(RuntimeError, "no forward-mode gradient"), torch.autograd.forward_ad.dual_level():
            rms_norm(torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2)), torch.ones(2), 0.1)

    def test_opcheck(self) -> None:
        outcome = torch.library.opcheck(rms_norm, (torch.randn(3, 8, requires_grad=True), torch.randn(8), 1e-6))
        self.assertEqual(set(outcome.values()), {"SUCCESS"})

    def test_export(self) -> None:
        program = torch.export.export(Model(), (torch.randn(3, 6),), dynamic_shapes=({0: torch.export.Dim("batch")},))
        self.assertIn("example.rms_norm", str(program.run_decompositions().graph))
        x = torch.randn(5, 6)
        torch.testing.assert_close(program.module()(x), reference()(x))

    def test_compile(self) -> None:
        compiled = torch.compile(Model(), backend="aot_eager", fullgraph=True, dynamic=True)
        for x in (torch.randn(3, 6), torch.randn(5, 6)):
            torch.testing.assert_close(gradients(compiled, x), gradients(reference(), x))

    def test_distributed_training(self) -> None:
        torch.multiprocessing.spawn(train_as, nprocs=2)

    @unittest.skipUnless(HAS_LISTS, "this release passes no lists or strings to plugins")
    def test_every_exportable_type(self) -> None:
        threads = torch.get_num_threads()
        torch.ops.load_library(sys.argv[2])
        ops, x = torch.ops.fixture, torch.ones(2, requires_grad=True)
        echoed = ops.echo([x, x], [1, 2], [0.5], "é", torch.int8, None, 3)
        self.assertEqual(echoed[1:], ([2, 1], "é [0.5] int8 false", 3, True))
        self.assertTrue(echoed[0][1].equal(x))
        self.assertEqual(ops.twice(x).grad_fn.name(), "MulBackward1")
        with self.assertRaisesRegex(RuntimeError, "the kernel panicked: on purpose"):
            ops.panics()
        self.assertEqual((ops.swapped_allocator(), torch.get_num_threads()), (False, threads))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
