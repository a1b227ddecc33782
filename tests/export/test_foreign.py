import numpy as np
import pytest
from numpy.lib.recfunctions import drop_fields
from plyfile import PlyData, PlyElement

from pointsplat.errors import PointSplatError
from pointsplat.splats.foreign import import_splats
from pointsplat.splats.frame_files import read_frame, write_frame
from pointsplat.splats.gaussians import SH_DC
from pointsplat.splats.ply import write_ply


def save_ply(path, **elements):
    PlyData([PlyElement.describe(rows, name) for name, rows in elements.items()]).write(path)
    return path


@pytest.mark.parametrize("suffix", [".ply", ".SPZ"])
@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["scan"], (0,)),
        (["scan 2024"], (0,)),
        (["a{b}_9", "a{b}_10", "a{b}_12"], (9, 10, 12)),
        (["0000", "0005", "0010"], (0, 1, 2)),
        (["d_-00002", "d_-00001", "d_000000"], (0, 1, 2)),
        (["d-00001", "d-00002"], (1, 2)),
        (["20240101120000", "20240101120001"], (0, 1)),
    ],
)
def test_files_become_a_take_elsewhere(tmp_path, confetti, names, frames, suffix):
    files = [tmp_path / "theirs" / f"{name}{suffix}" for name in [*names, "other_1"]]
    for count, file in enumerate(files, 1):
        write_frame(file, confetti(count))
    take = import_splats(files[-2], tmp_path / "takes", 25)
    assert (take.frames, take.fps) == (frames, 25)
    for frame, file in zip(frames, files, strict=False):
        np.testing.assert_array_equal(read_frame(take.frame_path(frame)).sh, read_frame(file).sh)
    assert set((tmp_path / "theirs").iterdir()) == set(files)


def test_importing_again_reuses_the_take_unless_the_file_changed(tmp_path, confetti):
    write_ply(file := tmp_path / "a.ply", confetti(5))
    first = import_splats(file, tmp_path / "takes", 25)
    assert import_splats(file, tmp_path / "takes", 25).root == first.root
    assert import_splats(first.frame_path(0), tmp_path / "unused", 25).root == first.root
    write_ply(file, confetti(6))
    second = import_splats(file, tmp_path / "takes", 25)
    assert [len(read_frame(take.frame_path(0)).means) for take in (first, second)] == [5, 6]


@pytest.mark.parametrize(("z_up", "up"), [(True, (0, 0, 1)), (False, (0, -1, 0))])
def test_a_ply_has_y_down_unless_it_says_otherwise(tmp_path, confetti, z_up, up):
    write_ply(tmp_path / "a.ply", confetti(5), z_up)
    np.testing.assert_array_equal(import_splats(tmp_path / "a.ply", tmp_path, 25).placement[2, :3], up)


@pytest.mark.parametrize(
    ("name", "shape"), [("biker.spz", (152746, 1, 3)), ("inria_3dgs/point_cloud.ply", (9080, 16, 3))]
)
def test_real_files(shared, tmp_path, name, shape):
    assert read_frame(import_splats(shared / "splats" / name, tmp_path, 25).frame_path(0)).sh.shape == shape


def test_discs_with_two_scales_are_flat(tmp_path, confetti):
    write_ply(tmp_path / "a.ply", confetti())
    discs = drop_fields(PlyData.read(tmp_path / "a.ply")["vertex"].data, "scale_2")
    scales = read_frame(save_ply(tmp_path / "b.ply", vertex=discs)).scales
    assert (scales[:, 2] > 0).all() and (scales[:, 2] < scales[:, 1] / 50).all()


def test_supersplats_compressed_ply(tmp_path):
    names = [stem + axis for stem, axes in (("", "xyz"), ("scale_", "xyz"), ("", "rgb")) for axis in axes]
    chunks = np.array(
        [(0,) * 18, (-2,) * 9 + (1,) * 9], [(f"{end}_{n}", "f4") for end in ("min", "max") for n in names]
    )
    packed = 2047 << 21 | 341 << 11, 2 << 30 | 1023 << 20 | 512 << 10 | 512, 2047, 0xFF00AA33
    vertices = np.array(
        [packed] * 257, [(f"packed_{name}", "u4") for name in ("position", "rotation", "scale", "color")]
    )
    sh = np.array([tuple(range(128, 200, 8))] * 257, [(f"f_rest_{index}", "u1") for index in range(9)])
    last = read_frame(save_ply(tmp_path / "a.ply", chunk=chunks, vertex=vertices, sh=sh)).map(lambda array: array[256])
    np.testing.assert_allclose(last.means, (1, -1, -2), atol=1e-3)
    np.testing.assert_allclose(np.log(last.scales), (-2, -2, 1), atol=1e-3)
    np.testing.assert_allclose(last.rotations, (0.707, 0, 0.707, 0), atol=1e-3)
    np.testing.assert_allclose([*(0.5 + SH_DC * last.sh[0]), last.opacities], (1, -2, 0, 0.2), atol=1e-3)
    np.testing.assert_allclose(last.sh[1:], np.arange(9).reshape(3, 3).T / 4, atol=0.02)


def test_a_plain_point_cloud_is_refused_and_leaves_nothing(tmp_path, confetti):
    write_ply(tmp_path / "points1.ply", confetti())
    file = save_ply(tmp_path / "points2.ply", vertex=np.zeros(4, [(axis, "f4") for axis in "xyz"]))
    with pytest.raises(PointSplatError, match="points2.ply is not a readable Gaussian-splat PLY"):
        import_splats(file, tmp_path / "takes", 25)
    assert not list((tmp_path / "takes").iterdir())
