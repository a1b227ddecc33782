import pytest
import torch

from pointsplat.render.listing import TILE, list_by_tile

WIDTH, HEIGHT = 70, 50


@pytest.fixture
def splats():
    torch.manual_seed(0)
    centres, radii = torch.rand(300, 2) * 130 - 30, torch.randint(1, 25, (300, 2), dtype=torch.int32)
    centres[::7], radii[::7] = torch.nan, 0
    return centres, radii, torch.rand(300)


def lists(listing):
    tiles = listing.splats.tensor_split(listing.starts.flatten()[1:].long())
    return [tile.tolist() for tile in tiles[: -(-WIDTH // TILE) * -(-HEIGHT // TILE)]]


def touching(centres, radii, depths):
    found = []
    for corner in torch.cartesian_prod(torch.arange(0, HEIGHT, TILE), torch.arange(0, WIDTH, TILE)).flip(1):
        touches = ((centres + radii > corner) & (centres - radii < corner + TILE)).all(1)
        found.append([splat for splat in depths.argsort().tolist() if touches[splat]])
    return found


@pytest.mark.parametrize("room", [None, 5000])
def test_each_tile_lists_the_splats_that_touch_it_nearest_first(splats, room):
    listing = list_by_tile(*splats, WIDTH, HEIGHT, room)
    assert lists(listing) == touching(*splats)
    assert listing.needed == sum(map(len, touching(*splats)))


def test_too_little_room_drops_the_furthest_splats(splats):
    listing = list_by_tile(*splats, WIDTH, HEIGHT, 200)
    assert sum(map(len, lists(listing))) == 200 < listing.needed
    assert all(short == whole[: len(short)] for short, whole in zip(lists(listing), touching(*splats), strict=True))
