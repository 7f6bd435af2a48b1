"""Writes PyTorch's weights, values and gradients for the plain layers: python plain_layers.py DIR."""
import sys
from pathlib import Path

import safetensors.torch
import torch
from torch import nn


class GroupedAttention(nn.Module):
    """Causal attention with 4 heads of queries on 2 of keys, rotary positions, and a Llama's names."""

    def __init__(self, interleaved):
        super().__init__()
        self.interleaved = interleaved
        self.q_proj, self.o_proj = nn.Linear(10, 24, bias=False), nn.Linear(24, 10, bias=False)
        self.k_proj, self.v_proj = nn.Linear(10, 12, bias=False), nn.Linear(10, 12, bias=False)

    def turned(self, x):
        angles = torch.arange(x.shape[2])[:, None] * 100.0 ** -(torch.arange(3) / 3)
        real, imaginary = (x[..., 0::2], x[..., 1::2]) if self.interleaved else x.chunk(2, -1)
        z = torch.complex(real, imaginary) * torch.polar(torch.ones_like(angles), angles)
        return torch.view_as_real(z).flatten(-2) if self.interleaved else torch.cat([z.real, z.imag], -1)

    def forward(self, x):
        q, k, v = (layer(x).unflatten(-1, (-1, 6)).transpose(1, 2) for layer in (self.q_proj, self.k_proj, self.v_proj))
        y = nn.functional.scaled_dot_product_attention(self.turned(q), self.turned(k), v, is_causal=True, enable_gqa=True)
        return self.o_proj(y.transpose(1, 2).flatten(2))


class SelfAttention(nn.MultiheadAttention):
    def forward(self, x):
        return super().forward(x, x, x)[0]


torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
images, tokens = torch.randn(2, 4, 7, 6), torch.randn(2, 5, 10)
cases = {
    "conv": (nn.Conv2d(4, 3, 3, padding=1), images),
    "grouped_conv": (nn.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(2, 0), dilation=(1, 3), groups=2, bias=False), images),
    "average_pool": (nn.AvgPool2d((3, 2), padding=1), images),
    # Rounding makes ties.
    "max_pool": (nn.MaxPool2d(3, stride=(2, 1), padding=1, dilation=(1, 2)), images.round() - 3),
    "linear": (nn.Linear(10, 3, bias=False), tokens),
    "layer_norm": (nn.LayerNorm(10, eps=0.1, bias=False), tokens),
    "rms_norm": (nn.RMSNorm(10, eps=0.1), tokens),
    "group_norm": (nn.GroupNorm(2, 4, eps=0.1), images),
    "instance_norm": (nn.InstanceNorm2d(4, eps=0.1, affine=True), images),
    "batch_norm": (nn.BatchNorm2d(4, eps=0.1), images),
    "attention": (SelfAttention(10, 2, bias=False, batch_first=True), tokens),
    "grouped_attention": (GroupedAttention(False), tokens),
    "interleaved_attention": (GroupedAttention(True), tokens),
}
tensors = {}
for case, (layer, x) in cases.items():
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.5)
    tensors |= {f"{case}.weights.{name}": value.clone() for name, value in layer.state_dict().items()}
    x = x.clone().requires_grad_()
    y = layer(x)
    upstream = torch.randn(y.shape)
    (y * upstream).sum().backward()
    tensors |= {f"{case}.x": x, f"{case}.y": y, f"{case}.upstream": upstream, f"{case}.gradient.x": x.grad}
    tensors |= {f"{case}.gradient.{name}": value.grad for name, value in layer.named_parameters()}
safetensors.torch.save_file({name: value.detach().contiguous() for name, value in tensors.items()},
                            Path(sys.argv[1]) / "torch_layers.safetensors")
