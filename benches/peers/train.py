"""Prints the nanoseconds of one step of the digits example, with the fastest optimiser that PyTorch has."""

import timeit

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10))
adam = torch.optim.Adam(model.parameters(), 3e-3, fused=True)
images, digits = torch.rand(64, 64), torch.randint(10, (64,))


def step() -> float:
    adam.zero_grad()
    loss = nn.functional.cross_entropy(model(images), digits)
    loss.backward()
    adam.step()
    return loss.item()


print(min(timeit.repeat(step, number=50, repeat=15)) / 50 * 1e9)
