"""The models and losses of examples/rollout, unet and characters in PyTorch, to compare their lengths: python examples.py.

Run, it takes one backward pass through each. The transform is taken as given, as torch-harmonics would give it.
"""
import torch
from torch import nn
from torch.nn import functional as F

import layers


def areas(nlat):
    return torch.tensor(layers.gauss(nlat)[1] / (4 * nlat), dtype=torch.float32)[:, None]


def transform(band, nlat):
    return layers.Transform(band, band, nlat, 2 * nlat, torch.float32)


def area_norm(x, groups, gain, bias):
    mean = lambda v: (v * areas(x.shape[2])).sum((3, 4), keepdim=True).mean(2, keepdim=True)
    centred = x.unflatten(1, (groups, -1)) - mean(x.unflatten(1, (groups, -1)))
    return (centred * torch.rsqrt(mean(centred**2) + 1e-5)).flatten(1, 2) * gain + bias


# rollout
class Rollout(nn.Module):
    def __init__(self):
        super().__init__()
        self.lift, self.project, self.season = nn.Conv2d(2, 16, 1), nn.Conv2d(16, 1, 1), nn.Linear(2, 16)
        self.map, self.filter = nn.Parameter(0.1 * torch.randn(16, 16, 32)), nn.Parameter(torch.randn(16, 16, 16) / 4)
        self.gain, self.bias, self.sht = nn.Parameter(torch.ones(16, 1, 1)), nn.Parameter(torch.zeros(16, 1, 1)), transform(16, 16)

    def step(self, wind, orography, season):
        x = (self.lift(torch.cat((wind, orography), 1)) + self.map) * (self.season(season)[..., None, None] + 1)
        coeffs = self.sht.analyze(area_norm(x, 16, self.gain, self.bias))
        return wind + self.project(x + F.silu(self.sht.synthesize(torch.einsum("loi,bilm->bolm", self.filter + 0j, coeffs))))

    def forward(self, wind, orography, seasons):
        first = self.step(wind, orography, seasons[:, :2])
        return first, self.step(first, orography, seasons[:, 2:])


def rollout_loss(outputs, targets):
    by_area = lambda output, target: ((output - target) ** 2 * areas(16)).sum((2, 3)).mean()
    return (by_area(outputs[0], targets[0]) + by_area(outputs[1], targets[1])) / 2


# unet
class Block(nn.Module):
    def __init__(self, before, after, band, channels, width):
        super().__init__()
        self.before, self.after = transform(band, before), transform(band, after)
        self.filter = nn.Parameter(torch.randn(band, width, channels) / channels**0.5)
        self.gain, self.bias = nn.Parameter(torch.ones(width, 1, 1)), nn.Parameter(torch.zeros(width, 1, 1))

    def forward(self, x):
        x = self.after.synthesize(torch.einsum("loi,bilm->bolm", self.filter + 0j, self.before.analyze(x)))
        return F.silu(area_norm(x, 4, self.gain, self.bias))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.down, self.up = Block(32, 32, 32, 1, 8), Block(32, 16, 16, 8, 16), Block(16, 32, 16, 16, 8)
        self.head = nn.Sequential(nn.Conv2d(17, 16, 1), nn.GELU(), nn.Conv2d(16, 3, 1))

    def forward(self, relief):
        skip = self.first(relief)
        return self.head(torch.cat((self.up(self.down(skip)), skip, relief), 1))


def unet_loss(scores, labels, known):
    weights = known * areas(32) * torch.tensor([1, 2, 1.5])[labels]
    return (F.cross_entropy(scores, labels, ignore_index=-1, reduction="none") * weights).sum() / weights.sum()


# characters
class Characters(nn.Module):
    def __init__(self, alphabet):
        super().__init__()
        self.embed, self.positions = nn.Embedding(alphabet, 48), nn.Parameter(0.5 * torch.randn(96, 48))
        block = nn.TransformerEncoderLayer(48, 4, 192, 0.0, "gelu", batch_first=True, norm_first=True)
        self.blocks, self.head = nn.TransformerEncoder(block, 2, nn.RMSNorm(48), False), nn.Linear(48, alphabet)

    def forward(self, characters):
        x = self.embed(characters) + self.positions[: characters.shape[1]]
        return self.head(self.blocks(x, nn.Transformer.generate_square_subsequent_mask(x.shape[1]), is_causal=True))


def characters_loss(scores, following):
    return F.cross_entropy(scores.transpose(1, 2), following)


# The end of the models.
field, labels, text = torch.randn(2, 1, 16, 32), torch.randint(-1, 3, (2, 32, 64)), torch.randint(0, 20, (2, 96))
for loss in (rollout_loss(Rollout()(field, field, torch.randn(2, 4)), (field, field)),
             unet_loss(UNet()(torch.randn(2, 1, 32, 64)), labels, labels >= 0), characters_loss(Characters(20)(text), text)):
    loss.backward()
    print(loss.item())
