"""Writes a trained PyTorch model with batch norms, with an input and its output: python batch_norm.py DIR."""
import sys
from pathlib import Path

import safetensors.torch
import torch

torch.manual_seed(1)
model = torch.nn.Sequential(torch.nn.BatchNorm2d(2), torch.nn.Flatten(), torch.nn.Linear(24, 3), torch.nn.BatchNorm1d(3))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(20):
    optimizer.zero_grad()
    (model(3 * torch.randn(8, 2, 3, 4) + 2) - torch.randn(8, 3)).square().mean().backward()
    optimizer.step()

x = 3 * torch.randn(5, 2, 3, 4) + 2
tensors = {f"model.{name}": value for name, value in model.state_dict().items()}
tensors |= {"x": x, "y": model.eval()(x).detach()}
safetensors.torch.save_file(tensors, Path(sys.argv[1]) / "torch_batch_norm.safetensors")
