"""Transformer layers, over all tokens or within groups of them."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from pointsplat.device import upload

GROUP_STEP = 32  # tokens; groups are padded to a multiple, so that a take's frames share a shape
WAVELENGTHS = (8.0, 512.0)  # of the rotary encoding, in voxels


@dataclass(frozen=True, eq=False)
class Groups:
    """G groups of consecutive tokens, padded to one length, L."""

    members: Tensor  # [G, L]
    real: Tensor  # [G, L], false for padding
    places: Tensor  # [N], where each token is among the G * L

    @staticmethod
    def of(labels: np.ndarray, device: torch.device) -> "Groups":
        """From each token's group [N], in rising order."""
        sizes = np.bincount(labels)
        sizes = sizes[sizes > 0, None]
        steps = np.arange(math.ceil(sizes.max() / GROUP_STEP) * GROUP_STEP)
        real = steps < sizes
        arrays = (sizes.cumsum(0) - sizes + steps) * real, real, np.flatnonzero(real)
        return Groups(*(upload(torch.from_numpy(array), device) for array in arrays))


@dataclass(frozen=True, eq=False)
class Sample:
    """S tokens that answer for all of them, so that attention costs in step with their number and not its square."""

    members: Tensor  # [S]
    log_weights: Tensor  # [S], of how many tokens each stands for

    @staticmethod
    def of(count: int, limit: int, device: torch.device) -> "Sample":
        """At most `limit` of `count` tokens, evenly spread."""
        step, size = max(count / limit, 1), min(count, limit)
        members = ((torch.arange(size, device=device) + 0.5) * step).long()
        return Sample(members, torch.full((size,), math.log(step), device=device))

    def followed_by(self, other: "Sample", start: int) -> "Sample":
        """With that of the tokens from `start` on."""
        return Sample(
            torch.cat([self.members, other.members + start]), torch.cat([self.log_weights, other.log_weights])
        )


def rotary_phases(positions: Tensor, head_width: int) -> Tensor:
    """[N, head_width / 2] complex turns for positions [N, 3], with which attention sees where tokens lie apart."""
    shortest, longest = WAVELENGTHS
    wavelengths = shortest * (longest / shortest) ** torch.linspace(0, 1, head_width // 6, device=positions.device)
    angles = (positions[..., None] * (2 * torch.pi / wavelengths)).flatten(1)
    angles = F.pad(angles, (0, head_width // 2 - angles.shape[1]))
    return torch.complex(angles.cos(), angles.sin())


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width, bias=False), nn.LayerNorm(width, bias=False)
        self.query_norm, self.key_norm = nn.RMSNorm(width // heads, 1e-5), nn.RMSNorm(width // heads, 1e-5)
        self.qkv, self.merge = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width, bias=False), nn.GELU(), nn.Linear(4 * width, width, bias=False)
        )

    def forward(self, x: Tensor, phases: Tensor | None, reach: Groups | Sample | None = None) -> Tensor:
        """Tokens [N, C] in and out."""
        query, key, value = self.qkv(self.attention_norm(x)).unflatten(1, (3, self.heads, -1)).unbind(1)
        both = torch.stack([self.query_norm(query.float()), self.key_norm(key.float())], 1)
        if phases is not None:
            both = torch.view_as_real(torch.view_as_complex(both.unflatten(3, (-1, 2))) * phases[:, None, None])
        qkv = torch.cat([both.flatten(3).to(value.dtype), value[:, None]], 1)
        x = x + self.merge(_attend(qkv, reach))
        return x + self.mlp(self.mlp_norm(x))


# Not cuDNN's, which compiles anew for every token count.
@sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
def _attend(qkv: Tensor, reach: Groups | Sample | None) -> Tensor:
    """[N, 3, heads, D] to [N, heads * D]."""
    if not isinstance(reach, Groups):
        asking, answering = (t.permute(1, 2, 0, 3)[:, None] for t in (qkv, qkv[reach.members] if reach else qkv))
        weights = reach.log_weights[None].to(qkv.dtype) if reach else None
        mixed = F.scaled_dot_product_attention(asking[0], answering[1], answering[2], weights)
        return mixed[0].transpose(0, 1).flatten(1)
    grouped = qkv.index_select(0, reach.members.flatten()).unflatten(0, reach.members.shape)
    query, key, value = grouped.permute(2, 0, 3, 1, 4)
    mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=reach.real[:, None, None])
    return mixed.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, reach.places)
