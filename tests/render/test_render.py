"""Both engines against the blending written out in plain torch."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from pointsplat.capture.camera import Camera, look_at
from pointsplat.render import engine_report, render, to_linear
from pointsplat.splats.gaussians import Gaussians

CAMERA = Camera("test", 75, 50, 90.0, 80.0, 35.0, 27.0, look_at((2.0, -2.0, 1.0), (0, 0, 0)))
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return torch.device(request.param)


def harmonics(direction):  # [N, 3] -> [N, 16]
    x, y, z = direction.T
    xx, yy, zz = x * x, y * y, z * z
    bands = [
        [(1 / 4, torch.ones_like(x))],
        [(3 / 4, -y), (3 / 4, z), (3 / 4, -x)],
        [(15 / 4, x * y), (15 / 4, -y * z), (5 / 16, 2 * zz - xx - yy), (15 / 4, -x * z), (15 / 16, xx - yy)],
        [(35 / 32, y * (yy - 3 * xx)), (105 / 4, x * y * z), (21 / 32, y * (xx + yy - 4 * zz))],
        [(7 / 16, z * (2 * zz - 3 * xx - 3 * yy))],
        [(21 / 32, x * (xx + yy - 4 * zz)), (105 / 16, z * (xx - yy)), (35 / 32, x * (3 * yy - xx))],
    ]
    return torch.stack([(norm / np.pi) ** 0.5 * value for band in bands for norm, value in band], dim=1)


def rotation_matrices(quaternions):  # [N, 4] -> [N, 3, 3]
    w, xyz = torch.nn.functional.normalize(quaternions).split([1, 3], dim=1)
    skew = torch.linalg.cross(torch.eye(3).double()[None], xyz[:, None])
    return torch.eye(3) + 2 * w[..., None] * skew + 2 * skew @ skew


def plain_render(gaussians, camera, classic=False, lean=(0, 0, 0)):
    """Every splat at every pixel, in float64."""
    gaussians = gaussians.map(torch.Tensor.double)
    to_camera = torch.tensor(camera.from_world[:3, :3])
    rays = gaussians.means - torch.tensor(camera.position)
    depth = rays.detach() @ to_camera[2]
    order = (depth + rays.detach() @ torch.tensor(lean).double()).argsort()
    order = order[depth[order] > 0]
    gaussians, rays = gaussians.map(lambda field: field[order]), rays[order]

    xy, z = (rays @ to_camera.T).split([2, 1], dim=1)
    focal, principal = torch.tensor([[camera.fx, camera.fy], [camera.cx, camera.cy]]).double()
    centres = xy / z * focal + principal
    frame = int(4 * (max(camera.fx, camera.fy) + max(camera.width, camera.height)))
    slope = (centres.clamp(-0.15 * frame, 1.15 * frame) - principal) / focal
    jacobian = (to_camera[:2] - slope[..., None] * to_camera[2]) * (focal / z)[..., None]
    spread = jacobian @ rotation_matrices(gaussians.rotations) * gaussians.scales[:, None]
    covariance = spread @ spread.mT + (0.3 if classic else 0.1) * torch.eye(2)
    fading = torch.linalg.cross(*spread.unbind(1)).norm(dim=1) / covariance.det().sqrt()
    peak = gaussians.opacities * (1 if classic else fading)

    pixels = torch.cartesian_prod(torch.arange(camera.height), torch.arange(camera.width)).flip(1) + 0.5
    offsets = pixels - centres[:, None]
    alpha = (peak[:, None] * torch.exp(-0.5 * (offsets @ covariance.inverse() * offsets).sum(2))).clamp_max(0.999)
    alpha = alpha * (alpha >= 1 / 255)
    weights = alpha * (1 - alpha).cumprod(0) / (1 - alpha)
    basis = harmonics(torch.nn.functional.normalize(rays))[:, : gaussians.sh.shape[1]]
    colours = (0.5 + (basis[..., None] * gaussians.sh).sum(1)).relu()
    colours = colours if classic else to_linear(colours)
    return (weights.T @ torch.nn.functional.pad(colours, (0, 1), value=1)).view(camera.height, camera.width, 4)


def cloud(count=150, degree=0, size=0.05, spread=0.5):
    generator = torch.Generator().manual_seed(count)

    def normal(*shape):
        return torch.randn(count, *shape, generator=generator)

    sh = normal((degree + 1) ** 2, 3) * 1.5 / (degree + 1)
    return Gaussians(normal(3) * spread, size * (0.6 * normal(3)).exp(), normal(4), normal().sigmoid(), sh)


def in_units(unit):
    pose, gaussians = CAMERA.to_world.copy(), cloud(degree=1)
    pose[:3, 3] *= unit
    scaled = replace(gaussians, means=gaussians.means * unit, scales=gaussians.scales * unit)
    return scaled, replace(CAMERA, to_world=pose)


def flattened(*factors):
    gaussians = cloud(size=0.1)
    return replace(gaussians, scales=gaussians.scales * torch.tensor(factors))


def picture_and_gradients(renderer, gaussians, camera, device="cpu"):
    leaves = gaussians.map(lambda field: field.to(device, copy=True).requires_grad_())
    picture = renderer(leaves, camera)
    assert picture.device == leaves.means.device
    weights = torch.randn(picture.shape, generator=torch.Generator().manual_seed(0))
    (picture.cpu() * weights).sum().backward()
    return picture.detach().cpu().float(), leaves.map(lambda leaf: leaf.grad.cpu()).arrays


SCENES = {
    **{f"degree {degree}": (cloud(degree=degree), CAMERA) for degree in range(4)},
    "one splat": (cloud(1, size=0.3, spread=0.1), CAMERA),
    "smaller than pixels": (cloud(2100, size=0.01, spread=0.15), CAMERA.cropped(20, 15, 37, 21)),
    "close up and opaque": (cloud(300, size=0.6), CAMERA),
    "all around the camera": (cloud(400, degree=1, size=0.15, spread=2.5), CAMERA),
    "discs": (flattened(1, 1, 0), CAMERA),
    "needles": (flattened(3, 0.1, 0.1), CAMERA),
    "crop far off axis": (cloud(size=0.1), replace(CAMERA, cx=-60.0, to_world=look_at((2, -2, 1), (-2, -2, 0)))),
    "one pixel": (cloud(size=0.1), CAMERA.cropped(40, 20, 1, 1)),
    "millimetres": in_units(1000),
    "kilometres": in_units(0.001),
}


@pytest.mark.parametrize(
    ("scene", "classic"), [*((scene, False) for scene in SCENES), ("degree 1", True), ("discs", True)]
)
def test_values_and_gradients_match_plain_torch(scene, classic, device):
    expected, expected_gradients = picture_and_gradients(partial(plain_render, classic=classic), *SCENES[scene])
    picture, gradients = picture_and_gradients(partial(render, classic=classic), *SCENES[scene], device)
    # gsplat's fast maths moves more pixels across the faintest alpha, and it finishes pixels a splat early.
    tolerance = 3e-3 if device.type == "cpu" else 1e-2
    assert expected[..., 3].max() > 0.2
    assert (picture - expected).abs().max() < 1e-2
    assert (picture - expected).norm() < tolerance / 10 * expected.norm()
    for name, gradient in expected_gradients.items():
        assert (gradients[name] - gradient).norm() < tolerance * gradient.norm(), name


def test_a_lean_changes_the_order(device):
    gaussians, lean = cloud(size=0.1), (0.3, 0.3, 0.0)
    expected = plain_render(gaussians, CAMERA, lean=lean)
    picture = render(gaussians.map(lambda field: field.to(device)), CAMERA, lean=torch.tensor(lean, device=device))
    assert (picture.cpu() - expected).abs().max() < 1e-2
    assert (plain_render(gaussians, CAMERA) - expected).abs().max() > 0.1


def test_a_crop_is_a_part_of_the_whole_picture(device):
    gaussians = cloud(size=0.15).map(lambda field: field.to(device))
    crop = render(gaussians, CAMERA.cropped(50, 7, 9, 13))
    torch.testing.assert_close(crop, render(gaussians, CAMERA)[7:20, 50:59], atol=1e-3, rtol=0)


INVISIBLE = {
    "none at all": cloud(0, degree=1),
    "behind": replace(cloud(), means=cloud().means + torch.tensor([6, -6, 3])),
    "off screen": replace(cloud(), means=cloud().means + torch.tensor([6, 6, 0])),
    "at the camera": replace(cloud(), means=torch.tensor(CAMERA.position).float().expand(150, 3)),
    "transparent": replace(cloud(), opacities=torch.zeros(150)),
    "points": flattened(0, 0, 0),
    "lines": flattened(0.03, 0, 0),
}


@pytest.mark.parametrize("scene", INVISIBLE)
def test_invisible_splats_leave_no_mark_and_get_no_gradient(scene, device):
    picture, gradients = picture_and_gradients(render, INVISIBLE[scene], CAMERA, device)
    assert picture.shape == (50, 75, 4)
    assert not picture.any()
    assert not any(gradient.any() for gradient in gradients.values())


@pytest.mark.parametrize("field", ["means", "scales", "rotations"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_the_cpu_engine_skips_broken_splats(field, value):
    gaussians = cloud()
    getattr(gaussians, field)[0] = value if field != "rotations" or value != 1e30 else 0
    picture, gradients = picture_and_gradients(render, gaussians, CAMERA)
    assert torch.equal(picture, render(gaussians.map(lambda field: field[1:]), CAMERA))
    assert all(gradient.isfinite().all() for gradient in gradients.values())


def test_the_number_of_threads_changes_no_bit():
    threads, gaussians = torch.get_num_threads(), cloud(5000, degree=1)
    together = picture_and_gradients(render, gaussians, CAMERA)
    torch.set_num_threads(1)
    try:
        alone = picture_and_gradients(render, gaussians, CAMERA)
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(alone, together, atol=0, rtol=0)


def test_strided_and_double_fields_render_the_same(device):
    gaussians = cloud(degree=1).map(lambda field: field.to(device))
    strided = gaussians.map(lambda field: torch.stack([field, field], dim=-1)[..., 0])
    for variant in strided, gaussians.map(torch.Tensor.double):
        assert torch.equal(render(variant, CAMERA), render(gaussians, CAMERA))


@needs_cuda
def test_cuda_uses_gsplat():
    pytest.importorskip("gsplat")
    assert engine_report(torch.device("cuda")) == "gsplat on CUDA"


@needs_cuda
def test_cuda_without_gsplat_borrows_the_cpu_engine(monkeypatch):
    monkeypatch.setattr("pointsplat.render.cuda.obstacle", lambda: "gsplat is not installed")
    borrowed = picture_and_gradients(render, cloud(), CAMERA, "cuda")
    torch.testing.assert_close(borrowed, picture_and_gradients(render, cloud(), CAMERA), atol=0, rtol=0)
