"""The Point-Image Transformer. The paper's network is one configuration of it, and ours another."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from pointsplat.kernels.graphs import replayed
from pointsplat.network.attention import Groups, Layer, Sample, rotary_phases

GAUSSIANS_PER_TOKEN = 16
OCTAVES = 8


class TransformerConfig(msgspec.Struct, frozen=True):
    width: int = 64
    heads: int = 2
    blocks: int = 4
    patch: int = 8
    image_tokens: int = 768
    anchor_width: int = 64  # numbers that each anchor brings
    gaussian_width: int = 64
    head_width: int = 64
    blend: int = 5  # colours that a Gaussian mixes; 0 when it predicts its colour outright
    window: int | None = 256  # tokens that attend to each other point-wise
    keys: int | None = 256  # tokens of each kind that all attend to in the global layers
    rotary: bool = True
    position_encoding: bool = True
    alternating: bool = True  # otherwise every layer attends over all tokens

    @property
    def residual(self) -> bool:
        return self.blend > 0


@dataclass(frozen=True, eq=False)
class PointTokens:
    """T geometry tokens."""

    centres: Tensor  # [T, 3], about -1 to 1
    positions: Tensor | None = None  # [T, 3] in voxels, for the rotary encoding
    roles: Tensor | None = None  # [T, 16], which of its token's outputs each anchor takes, if not that of its place


@dataclass(frozen=True, eq=False)
class ImageTokens:
    """n appearance tokens."""

    patches: Tensor  # [n, patch * patch * 9]
    views: Groups
    positions: Tensor | None = None  # [n, 3]

    @staticmethod
    def of(patches: Tensor, views: Tensor, positions: Tensor | None = None) -> "ImageTokens":
        """`views` [n] is rising."""
        return ImageTokens(patches, Groups.of(views.cpu().numpy(), views.device), positions)


class Block(nn.Module):
    def __init__(self, config: TransformerConfig, last: bool) -> None:
        super().__init__()
        self.alternating = config.alternating
        self.joint, self.points = Layer(config.width, config.heads), Layer(config.width, config.heads)
        # Nothing reads the image tokens after the last block.
        self.images = nn.ModuleList(Layer(config.width, config.heads) for _ in range(0 if last else 2))

    def forward(
        self, x: Tensor, count: int, phases: Tensor | None, keys: Sample | None, windows: Groups | None, views: Groups
    ) -> Tensor:
        """`count` geometry tokens followed by the appearance tokens, [T + n, C], in and out."""
        x = self.joint(x, phases, keys)
        if not self.alternating:
            for layer in (self.points, *self.images):
                x = layer(x, phases, keys)
            return x
        point_phases, image_phases = (None, None) if phases is None else (phases[:count], phases[count:])
        points, images = x.split([count, len(x) - count])
        for layer, groups in zip(self.images, (None, views), strict=False):
            images = layer(images, image_phases, groups)
        return torch.cat([self.points(points, point_phases, windows), images])


class PointImageTransformer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config, self.checkpointing = config, False
        width, hidden = config.gaussian_width, config.head_width
        self.image_tokenizer = nn.Linear(config.patch**2 * 9, config.width)
        self.point_tokenizer = nn.Linear(6 * OCTAVES + GAUSSIANS_PER_TOKEN * config.anchor_width, config.width)
        self.point_norm = nn.LayerNorm(config.width)
        self.blocks = nn.ModuleList(Block(config, last=i == config.blocks - 1) for i in range(config.blocks))
        self.output_norm = nn.LayerNorm(config.width, eps=1e-6, bias=False)
        self.expand = nn.Linear(config.width, GAUSSIANS_PER_TOKEN * width)
        self.trunk = nn.Sequential(
            nn.Linear(width, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, width)
        )
        self.head_sizes = [3, 3, 4, 1, 3, config.blend]
        self.heads = nn.Linear(width, sum(self.head_sizes))
        self.zero_heads()

    def zero_heads(self) -> None:
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)

    def forward(self, tokens: PointTokens, anchors: Tensor, images: ImageTokens) -> Tensor:
        """Anchors [T, 16, anchor_width] to each one's raw heads, side by side, [T * 16, sum(head_sizes)]."""
        config, count, device = self.config, len(anchors), anchors.device
        windows = self._windows(count, device)
        keys = [Sample.of(each, config.keys, device) for each in (count, len(images.patches))] if config.keys else None
        # A graph needs layers that pass over padding, and as many patches in each frame.
        if not (config.window and config.keys and config.alternating) or len(images.patches) < config.image_tokens:
            return self._heads(tokens, anchors, windows, images, keys).flatten(0, 1)
        return replayed(self._heads, tokens, anchors, windows, images=images, samples=keys).flatten(0, 1)

    def _heads(
        self,
        tokens: PointTokens,
        anchors: Tensor,
        windows: Sequence[Groups | None],
        images: ImageTokens,
        samples: Sequence[Sample] | None,
    ) -> Tensor:
        count, views, phases = len(anchors), images.views, None
        points = self.point_tokenizer(torch.cat([self._encode(tokens.centres), anchors.flatten(1)], 1))
        x = torch.cat([self.point_norm(points), self.image_tokenizer(images.patches)])
        if self.config.rotary and tokens.positions is not None and images.positions is not None:
            positions = torch.cat([tokens.positions, images.positions])
            phases = rotary_phases(positions, self.config.width // self.config.heads)
        keys = samples[0].followed_by(samples[1], count) if samples else None
        for index, block in enumerate(self.blocks):
            arguments = x, count, phases, keys, windows[index % 2], views
            x = checkpoint(block, *arguments, use_reentrant=False) if self.checkpointing else block(*arguments)
        latent = self.expand(self.output_norm(x[:count])).view(count * GAUSSIANS_PER_TOKEN, -1)
        if tokens.roles is not None:
            firsts = GAUSSIANS_PER_TOKEN * torch.arange(count, device=x.device)
            latent = latent.index_select(0, (firsts[:, None] + tokens.roles).flatten())
        if self.config.residual:
            # A narrow token cannot carry 16 anchors' detail, so that goes around the blocks.
            latent = anchors.flatten(0, 1) + 0.3 * latent
        hidden = latent + self.trunk(latent) if self.config.residual else self.trunk(latent)
        return self.heads(hidden).float().unflatten(0, (count, -1))

    def _encode(self, centres: Tensor) -> Tensor:
        angles = (centres[..., None] * (torch.pi * 2 ** torch.arange(OCTAVES, device=centres.device))).flatten(1)
        return torch.cat([angles.sin(), angles.cos()], 1) * self.config.position_encoding

    def _windows(self, count: int, device: torch.device) -> list[Groups | None]:
        """Two sets of windows, half a window apart, for the blocks to take in turn."""
        window = self.config.window
        if window is None:
            return [None, None]
        return [Groups.of((np.arange(count) + shift) // window, device) for shift in (0, window // 2)]


def in_tokens(values: Tensor) -> Tensor:
    """Anchors' values [N, C] as [T, GAUSSIANS_PER_TOKEN, C]. The last anchor fills the last token."""
    padding = -len(values) % GAUSSIANS_PER_TOKEN
    return torch.cat([values, values[-1:].expand(padding, -1)]).unflatten(0, (-1, GAUSSIANS_PER_TOKEN))
