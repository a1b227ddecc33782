import pytest
import torch
import torch.nn.functional as F

from pointsplat.network.pixels import look_up
from pointsplat.network.sparse.convolution import Convolution
from pointsplat.network.sparse.unet import pyramid


@pytest.mark.parametrize("width", [16, 32, 64, 128])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_sparse_convolution_equals_a_dense_one(device, width, dtype):
    torch.manual_seed(0)
    chosen = torch.rand(13, 15, 14) < 0.6
    x, wanted = torch.randn(int(chosen.sum()), width, requires_grad=True), torch.randn(int(chosen.sum()), width)
    layer = Convolution(width, 27)
    torch.nn.init.normal_(layer.bias)
    dense = torch.zeros(*chosen.shape, width).index_put((chosen,), x).permute(3, 0, 1, 2)
    kernel = layer.weight.view(3, 3, 3, width, width).permute(4, 3, 0, 1, 2)
    expected = F.conv3d(dense, kernel, layer.bias, padding=1).permute(1, 2, 3, 0)[chosen]
    expected = expected, *torch.autograd.grad(expected, (x, layer.weight, layer.bias), wanted)

    found = layer.to(device)(x.to(device, dtype), pyramid(chosen.nonzero().to(device), 1)[0].neighbours)
    found = found, *torch.autograd.grad(found, (x, layer.weight, layer.bias), wanted.to(device, dtype))
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.float().cpu() - theirs).norm() < (0.002 if dtype == torch.float32 else 0.01) * theirs.norm()


def test_each_voxel_has_its_own_corner_of_its_parent():
    torch.manual_seed(0)
    voxels = (torch.rand(9, 12, 7) < 0.2).nonzero()
    octants, parents = pyramid(voxels, 2)[0].octants - 1, (voxels // 2).unique(dim=0)
    corners = octants[:, None] >> torch.tensor([2, 1, 0]) & 1
    assert torch.equal(2 * parents[octants // 8] + corners, voxels)


def test_looking_up_features_equals_indexing(device):
    torch.manual_seed(0)
    features = torch.randn(40, 16, device=device, requires_grad=True)
    rows, weights = torch.randint(40, (90, 3, 4), device=device).int(), torch.rand(90, 3, 4, device=device)
    results = look_up(features, rows, weights), (features[rows] * weights[..., None]).sum(2)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(result.square().sum(), features) for result in results))
