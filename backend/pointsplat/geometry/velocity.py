"""How fast each anchor moves, from the optical flow of the views that see it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.device import like
from pointsplat.footage.flows import Flows
from pointsplat.geometry.anchors import Anchors
from pointsplat.geometry.projection import lenses_of
from pointsplat.geometry.sightings import DIRECTION

STRIDE = 8  # one anchor in this many is measured
PATCH, REGION = 4, 64  # measured anchors that move as one, and that fill in for those that no camera sees
REGION_WEIGHT = 0.002


def velocities(anchors: Anchors, trust: Tensor, flows: Flows) -> Tensor:
    """[N, 3], in world units a second. `trust` [N, K] is that of each sighting."""
    equations = _equations(anchors, trust[::STRIDE], flows)
    equations = F.pad(equations, (0, 0, 0, 0, 0, -len(equations) % REGION))
    regions = equations.view(-1, REGION, 3, 4).sum(1).repeat_interleave(REGION // PATCH, 0)
    left, right = (equations.view(-1, PATCH, 3, 4).sum(1) + REGION_WEIGHT * regions).split(3, 2)
    left.diagonal(dim1=1, dim2=2).add_(0.01 * left.diagonal(dim1=1, dim2=2).sum(1, keepdim=True) + 1e-12)
    found = torch.linalg.solve_ex(left, right).result[..., 0] @ like(trust, anchors.field.grid.to_world[:3, :3].T)
    return found.repeat_interleave(STRIDE * PATCH, 0)[: len(trust)]


def _equations(anchors: Anchors, trust: Tensor, flows: Flows) -> Tensor:
    """[n, 3, 4]: normal equations in the grid, with the right side last. Each view fixes two directions."""
    points, views = anchors.points[::STRIDE], anchors.sightings.views[::STRIDE].long()
    lenses = lenses_of(flows.cameras, anchors.field.grid, points.device)[:, :3]
    seen = (lenses[views] * F.pad(points, (0, 1), value=1.0)[:, None, None]).sum(3)
    speeds, known = flows.at(views, seen[..., :2] / seen[..., 2:].clamp(min=1e-6))
    unprojecting = torch.linalg.inv_ex(lenses[..., :3]).inverse[views][..., :2]
    sideways = (unprojecting * (speeds * seen[..., 2:])[:, :, None]).sum(3, keepdim=True)
    rays = anchors.sightings.rays[::STRIDE, :, DIRECTION]
    across = torch.eye(3, device=points.device) - rays[..., None] * rays[..., None, :]
    return ((trust * known)[..., None, None] * torch.cat([across, across @ sideways], 3)).sum(1)
