"""Writes PyTorch's values for the tensor algebra: python algebra.py DIR.

For each case, algebra.npz has the inputs NAME.x0, NAME.x1 and so on, the result NAME.y, and an array NAME.upstream. NAME.g0 is
the gradient of sum(y * upstream) for the first input, and NAME.h0 that of the sum of the squares of all those gradients.
Inputs that are made by `fixed` have no gradients. ops/pytorch_test.go has the same cases.
"""
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

torch.manual_seed(1)
torch.set_default_dtype(torch.float64)


def normal(*shape, scale=1.0):
    return (scale * torch.randn(shape)).requires_grad_()


def positive(*shape):
    return (0.2 + 3 * torch.rand(shape)).requires_grad_()


def whole(*shape):
    """Values that tie, and that lie on the kinks."""
    return torch.randint(-2, 3, shape).double().requires_grad_()


def fixed(most, *shape):
    return torch.randint(0, most, shape).double()


# Each point's share of a Gauss grid of 4 by 6.
AREAS = torch.tensor(np.polynomial.legendre.leggauss(4)[1] / 12)[:, None].expand(4, 6)
CHANNELS, CLASSES = torch.tensor([1.0, 0.5, 2.0]), torch.tensor([0.5, 3.0, 1.0])


def area_norm(x, gain, bias, groups):
    grouped = x.reshape(len(x), groups, -1, 4, 6)
    mean = lambda v: (v * AREAS).sum((3, 4), keepdim=True).mean(2, keepdim=True)
    centred = grouped - mean(grouped)
    return (centred / torch.sqrt(mean(centred**2) + 1e-5)).reshape(x.shape) * gain[:, None, None] + bias[:, None, None]


def weighted(errors, weights):
    return (errors * weights).sum() / weights.expand_as(errors).sum()


def field_loss(errors):
    return (lambda x, t, mask: weighted(errors(x, t), mask * AREAS * CHANNELS[:, None, None]),
            normal(2, 3, 4, 6), normal(2, 3, 4, 6), fixed(2, 2, 1, 4, 6))


def crps(x, t, pairs):
    return (x - t[:, None]).abs().mean(1) - (x[:, None] - x[:, :, None]).abs().sum((1, 2)) / (2 * pairs)


def binary_with_classes(x, t):
    yes, no = 3 * t, 0.5 * (1 - t)
    return -(yes * F.logsigmoid(x) + no * F.logsigmoid(-x)).sum() / (yes + no).sum()


def einsum(equation, *shapes):
    return (lambda *operands: torch.einsum(equation, *operands), *(normal(*shape) for shape in shapes))


CASES = {
    "Add": (torch.add, normal(2, 1, 4), normal(3, 1)),
    "Sub": (torch.sub, normal(4), normal(2, 3, 1)),
    "Mul": (torch.mul, normal(2, 1, 4), normal(1, 3, 4)),
    "Div": (torch.div, normal(3, 4), positive(2, 1, 4)),
    "Pow": (torch.pow, positive(2, 1, 4), normal(3, 1)),
    "Minimum": (torch.minimum, whole(5, 1, 4), whole(3, 4)),
    "Maximum": (torch.maximum, whole(5, 1, 4), whole(3, 4)),
    "comparisons": (lambda x, y: x * (1.0 * (x < y) + 2 * (x <= y) + 4 * (x > y) + 8 * (x >= y) + 16 * (x == y) + 32 * (x != y)), whole(5, 4), fixed(2, 4)),
    "Where": (lambda c, a, b: torch.where(c != 0, a, b), fixed(2, 3, 4), normal(2, 1, 4), normal(3, 1)),
    "numbers": (lambda x: (1 - x) * 2 + 0.5 + x**2 + x**3 + x**4 + x**-1 + x**-2 + x**0.5 + x**-0.5 + x**1.7 + x**0 + x**1, positive(3, 4)),
    "powers at zero": (lambda x: x**5 + x**0, whole(3, 4)),
    "Exp": (torch.exp, normal(40, scale=2)),
    "Log": (torch.log, positive(40)),
    "Sqrt": (torch.sqrt, positive(40)),
    "InverseSqrt": (torch.rsqrt, positive(40)),
    "Square": (torch.square, normal(40)),
    "Abs": (torch.abs, whole(40)),
    "Sin": (torch.sin, normal(40, scale=30)),
    "Cos": (torch.cos, normal(40, scale=30)),
    "Tanh": (torch.tanh, normal(40, scale=5)),
    "Sigmoid": (torch.sigmoid, normal(40, scale=10)),
    "Softplus": (lambda x: F.softplus(x, threshold=100), normal(40, scale=10)),
    "ReLU": (F.relu, whole(40)),
    "LeakyReLU": (lambda x: F.leaky_relu(x, 0.2), whole(40)),
    "SiLU": (F.silu, normal(40, scale=5)),
    "GELU": (F.gelu, normal(40, scale=3)),
    "Clamp": (lambda x: x.clamp(-1, 1), whole(40)),
    "Detach": (lambda x: x * x.detach().exp(), normal(3, 4)),
    "Sum": (lambda x: x.sum((0, -1), keepdim=True), normal(2, 3, 4, 5)),
    "Mean": (lambda x: x.mean((2, 3)), normal(2, 2, 3, 4)),
    "Max": (lambda x: x.amax((0, 2)), whole(2, 3, 4, 5)),
    "Min": (lambda x: x.amin(-2, keepdim=True), whole(2, 3, 4, 5)),
    "Variance": (lambda x: x.var((1, 3)) + x.var((1, 3), correction=0) ** 2, normal(2, 3, 4, 5)),
    "LogSumExp": (lambda x: x.logsumexp((0, 2)), normal(2, 3, 4, scale=400)),
    "Softmax": (lambda x: x.flatten(1, 2).softmax(1).reshape(x.shape), normal(2, 3, 4, 5, scale=3)),
    "LogSoftmax": (lambda x: x.log_softmax(-3), normal(2, 3, 4, 5, scale=300)),
    "MatMul": (torch.matmul, normal(2, 1, 3, 4), normal(5, 4, 2)),
    "MatMul of vectors": (lambda v, m, w: v @ m @ w, normal(3), normal(2, 3, 4), normal(4)),
    "Einsum": einsum("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    "Einsum of three": einsum("...i,oij,...j->...o", (2, 1, 3), (4, 3, 5), (6, 5)),
    "Einsum of a diagonal": einsum("iji,kj", (3, 4, 3), (2, 4)),
    "Stack": (lambda x, y: torch.stack((x, y, x), -2), normal(2, 3), normal(2, 3)),
    "Concat": (lambda x, y: torch.cat((x, y, x), -2), normal(2, 3, 2), normal(2, 1, 2)),
    "Split": (lambda x: (lambda a, b, c: a * b + c)(*x.split((1, 3, 1), -1)), normal(2, 5)),
    "overlapping slices": (lambda x: x[:, 1:] * x[:, :-1] + x[:1, :4], normal(3, 5)),
    "Pad": (lambda x: torch.cat([F.pad(x, (2, 1), mode) for mode in ("constant", "circular", "replicate", "reflect")]), normal(2, 3, 4)),
    "Roll": (lambda x: x.roll(-7, 1).flip(-1), normal(2, 5, 3)),
    "Transpose": (lambda x: x.permute(3, 0, -2, 1).unsqueeze(-1), normal(2, 3, 4, 5)),
    "BroadcastTo": (lambda x: x.expand(2, 3, 4), normal(3, 1)),
    "Gather": (lambda x, i: x.gather(1, i.long()), normal(2, 3, 4), fixed(3, 2, 5, 4)),
    "Take": (lambda x, i: x[:, i.long()], normal(2, 3, 4), fixed(3, 2, 5)),
    "RMSNorm": (lambda x, gain: F.rms_norm(x, (4,), gain, 1e-5), normal(2, 3, 4), normal(4)),
    "GroupNorm": (lambda x, gain, bias: F.group_norm(x, 2, gain, bias), normal(2, 4, 5), normal(4), normal(4)),
    "GroupNorm by area": (lambda *given: area_norm(*given, 2), normal(2, 4, 4, 6), normal(4), normal(4)),
    "InstanceNorm by area": (lambda *given: area_norm(*given, 4), normal(2, 4, 4, 6), normal(4), normal(4)),
    "L1": field_loss(lambda x, t: F.l1_loss(x, t, reduction="none")),
    "MeanSquare": field_loss(lambda x, t: F.mse_loss(x, t, reduction="none")),
    "Huber": field_loss(lambda x, t: F.huber_loss(x, t, reduction="none", delta=0.7)),
    "BinaryCrossEntropy": (lambda x, t, w: weighted(F.binary_cross_entropy_with_logits(x, t, reduction="none"), w),
                           normal(3, 4, scale=300), torch.rand(3, 4), torch.rand(3, 1)),
    "BinaryCrossEntropy with classes": (binary_with_classes, normal(3, 4, scale=3), torch.rand(3, 4)),
    "CrossEntropy": (lambda x, labels, mask: F.cross_entropy(x.transpose(1, 2), torch.where(mask > 0, labels.long(), -100), CLASSES),
                     normal(2, 5, 3, scale=300), fixed(3, 2, 5), fixed(2, 2, 5)),
    "FieldCrossEntropy": (lambda x, labels, mask: weighted(F.cross_entropy(x, labels.long(), reduction="none"), mask * AREAS * CLASSES[labels.long()]),
                          normal(2, 3, 4, 6, scale=3), fixed(3, 2, 4, 6), fixed(2, 4, 6)),
    "CRPS": (lambda x, t: crps(x, t, 25).mean(), whole(2, 5, 3), whole(2, 3)),
    "FairCRPS": (lambda x, t, mask: weighted(crps(x, t, 20), mask * AREAS), normal(2, 5, 4, 6), normal(2, 4, 6), fixed(2, 2, 4, 6)),
}

arrays = {}
for name, (function, *inputs) in CASES.items():
    y = function(*inputs)
    upstream, moving = torch.randn(y.shape), {i: x for i, x in enumerate(inputs) if x.requires_grad}
    first = torch.autograd.grad((y * upstream).sum(), list(moving.values()), create_graph=True)
    penalty = sum(g.square().sum() for g in first) + 0 * sum(x.sum() for x in moving.values())
    second = torch.autograd.grad(penalty, list(moving.values()))
    named = {"y": y, "upstream": upstream} | {f"x{i}": x for i, x in enumerate(inputs)}
    for i, g, h in zip(moving, first, second):
        named |= {f"g{i}": g, f"h{i}": h}
    arrays |= {f"{name}.{key}": np.array(value.detach().numpy(), order="C") for key, value in named.items()}
np.savez_compressed(Path(sys.argv[1], "algebra.npz"), **arrays)
