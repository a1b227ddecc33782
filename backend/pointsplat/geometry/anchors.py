"""Anchors: evenly spaced points on the surface that rays can reach."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.device import like
from pointsplat.footage.atlas import Atlas, EmptyHull
from pointsplat.geometry.carving import EMPTY_HULL, resampled
from pointsplat.geometry.field import Field, sample, slopes
from pointsplat.geometry.raycast import in_the_open
from pointsplat.geometry.sightings import SOLID, Sightings, sight

VIEWS_PER_ANCHOR = 4
HEADROOM, WIDENING = 1.015, 1.03  # of the spacing
PERIOD = 64  # sites; nothing that orders or tells anchors apart looks further
LAYERS, ROW_SHIFT = 8, 3  # none of a site's eight neighbours is then in its layer
LEAST_SIDE = 150  # pixels
FINEST_SPACING = 0.3  # voxels; a speck of a hull does not need the whole budget


@dataclass(frozen=True, eq=False)
class Anchors:
    """In grid coordinates, and ordered so that neighbours in the list are neighbours in space."""

    field: Field
    spacing: float  # of the lattice they were picked from
    sites: Tensor  # [N, 3] int, on that lattice, counted from the world's origin and wrapped
    points: Tensor  # [N, 3]
    normals: Tensor  # [N, 3]
    sightings: Sightings

    @property
    def world_spacing(self) -> float:
        return self.spacing * self.field.grid.voxel

    @property
    def side(self) -> float:
        """Of a square with the surface's area, in the world."""
        return self.world_spacing * math.sqrt(len(self.points))

    @cached_property
    def layers(self) -> Tensor:
        """[N]: by place along the surface, so that each layer is even, and stays put when the surface trembles."""
        across = self.normals.abs().argmax(1, keepdim=True)
        column, row = self.sites.gather(1, torch.cat([across + 1, across + 2], 1) % 3).unbind(1)
        return (column + ROW_SHIFT * row) % LAYERS

    def where(self, kept: Tensor) -> "Anchors":  # kept [N], bool
        rows = kept.nonzero()[:, 0]
        tables = self.sites, self.points, self.normals, *vars(self.sightings).values()
        sites, points, normals, *sightings = (table.index_select(0, rows) for table in tables)
        return Anchors(self.field, self.spacing, sites, points, normals, Sightings(*sightings))


def cast_anchors(atlas: Atlas, field: Field, budget: int, side: float | None = None) -> Anchors:
    """At most `budget` anchors. They start from a lattice, not from pixels, so that soles and crowns get theirs.

    The lattice suits a surface of area `side`², and widens only in fixed steps, so that a take's frames share it.
    """
    near = field.within(1.2)
    side = side or max(field.grid.voxel * math.sqrt(len(_surface_sites(field, near, 1.0))), least_side(atlas))
    spacing = max(HEADROOM * (side / field.grid.voxel) / math.sqrt(budget), FINEST_SPACING)
    while len(sites := _surface_sites(field, near, spacing)) > budget:
        spacing *= WIDENING ** math.ceil(math.log(len(sites) / budget, WIDENING**2))
    if len(sites) == 0:
        raise EmptyHull(EMPTY_HULL)
    wrap = like(sites, np.ceil(field.grid.first_voxel / spacing) % PERIOD)
    sites = sites[z_order(sites + wrap)]
    points = _onto_surface(field, _site_points(field, sites, spacing))
    normals = F.normalize(slopes(field.distances, points), dim=1)
    sightings = sight(atlas, field, points, normals, VIEWS_PER_ANCHOR, lift=1.0)
    reached = sightings.rays[:, 0, SOLID] < 1
    hidden = (~reached).nonzero()[:, 0]
    reached[hidden] = in_the_open(field, points[hidden], normals[hidden])
    return Anchors(field, spacing, sites + wrap, points, normals, sightings).where(reached)


def least_side(atlas: Atlas) -> float:
    """A surface smaller than this square gets only its share of the budget, as the views could not tell more."""
    return LEAST_SIDE * atlas.pixel


def _surface_sites(field: Field, near: Tensor, spacing: float) -> Tensor:
    """[N, 3]: the thinnest sheet of the lattice that has no holes."""
    sites = resampled(near, spacing, -field.grid.first_voxel % spacing).nonzero()
    points = _site_points(field, sites, spacing)
    return sites[sample(field.distances, points).abs() < 0.5 * spacing * slopes(field.distances, points).abs().amax(1)]


def _site_points(field: Field, sites: Tensor, spacing: float) -> Tensor:
    return sites * spacing + like(field.distances, -field.grid.first_voxel % spacing)


def _onto_surface(field: Field, points: Tensor) -> Tensor:
    gradients = slopes(field.distances, points)
    return points - gradients * (sample(field.distances, points) / gradients.square().sum(1))[:, None]


def z_order(sites: Tensor) -> Tensor:
    """The order [N] of non-negative sites [N, 3] along a Morton curve."""
    spread = _spread_bits(sites.device)
    x, y, z = spread[sites.clamp(0, len(spread) - 1)].T
    return (x << 2 | y << 1 | z).argsort(stable=True)


@cache
def _spread_bits(device: torch.device) -> Tensor:
    values, bits = torch.arange(1 << 13, device=device), torch.arange(13, device=device)
    return ((values[:, None] >> bits & 1) << 3 * bits).sum(1)
