"""Writes six steps of PyTorch's Muon to testdata/muon.npz: as it is, and without its rounding to bfloat16."""
from pathlib import Path
from unittest import mock

import numpy as np
import torch


def steps(start, gradients):
    weight, path = start.clone().requires_grad_(), []
    optimizer = torch.optim.Muon([weight], lr=0.1, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        weight.grad = gradient.clone()
        optimizer.step()
        path.append(weight.detach().clone())
    return torch.stack(path)


torch.manual_seed(0)
arrays = {}
for name, shape in {"wide": (4, 7), "tall": (9, 5)}.items():
    start, gradients = torch.randn(shape, dtype=torch.float64), torch.randn(6, *shape, dtype=torch.float64)
    arrays |= {f"{name}_start": start, f"{name}_grads": gradients, f"{name}_bfloat16": steps(start, gradients)}
    with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
        arrays[f"{name}_unrounded"] = steps(start, gradients)
np.savez_compressed(Path(__file__).resolve().parents[2] / "testdata" / "muon.npz", **{name: x.numpy() for name, x in arrays.items()})
