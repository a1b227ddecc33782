import json
import shutil

import cv2
import numpy as np
import pycolmap
import pytest

from pointsplat.capture.calibrations.find import read_calibration
from pointsplat.errors import PointSplatError


def names(rig):
    return [station.camera.name for station in rig.stations]


def test_projects_as_opencv_does_from_the_folder_or_a_file(each_format):
    for path in (each_format.root, each_format.file):
        rig = read_calibration(path)
        each_format.check(rig)
        assert not rig.notices and rig.simultaneous
    assert read_calibration(each_format.root).root in (each_format.root, each_format.root / "images")


def test_reads_files_saved_on_windows_among_litter(each_format):
    for file in [file for file in each_format.root.rglob("*") if file.is_file()]:
        if file.suffix not in (".bin", ".npy"):
            file.write_text(file.read_text("utf-8"), "utf-8-sig", newline="\r\n")
        shutil.copy(file, file.with_name(f"._{file.name}"))
        for litter in (".DS_Store", "Thumbs.db", "notes.txt", "take.json", "Config.toml"):
            file.with_name(litter).write_text("1 2 3")
    each_format.check(read_calibration(each_format.root))


@pytest.mark.parametrize("name", ["metashape", "anipose", "actorshq", "middlebury", "realityscan", "meshroom"])
def test_upper_case_extension(written, name):
    files = written(name)
    files.file.rename(files.file.with_suffix(files.file.suffix.upper()))
    files.check(read_calibration(files.root))


def test_a_spreadsheets_csv(written):
    files = written("actorshq")
    files.edit(",", ";")
    files.edit(".", ",")
    files.check(read_calibration(files.edit("name;", "Stage 2\n;;\nName;")))


def test_fisheye_and_skew_match_opencv(written):
    files = written("anipose")
    files.edit("fisheye = false", "fisheye = true")
    files.edit("[700.0, 0.0", "[700.0, 7.0")
    rig = read_calibration(files.edit(", 0.01]", "]"))
    files.check(rig, lambda *a: cv2.fisheye.projectPoints(*a, np.array([-0.2, 0.05, 0.004, -0.007]), alpha=0.01))


def test_rational_and_thin_prism_terms_match_opencv(written):
    terms = [-0.2, 0.05, 0.004, -0.007, 0.01, 0.1, -0.03, 0.02, 0.003, -0.002, 0.005, 0.001]
    files = written("anipose")
    rig = read_calibration(files.edit(str(terms[:5]), str(terms)))
    files.check(rig, lambda *a: cv2.projectPoints(*a, np.array(terms)))


def test_nerfstudio_fisheye_matches_opencv(written):
    files = written("nerfstudio")
    rig = read_calibration(
        files.edit('"w"', '"is_fisheye": true, "distortion_params": [0.1, 0.2, 0.3, 0.4, 0, 0], "w"')
    )
    files.check(rig, lambda *a: cv2.fisheye.projectPoints(*a, np.array([0.1, 0.2, 0.3, 0.4])))


def test_an_entrys_own_values_win_under_any_name(tmp_path):
    own = {"file_path": "a.png", "transform_matrix": np.eye(4).tolist(), "camera_angle_x": np.pi / 2, "k1": 0.1}
    top = {"w": 64, "h": 48, "fl_x": 900, "fl_y": 900, "distortion_params": [0.3, 0, 0, 0, 0, 0]}
    (tmp_path / "transforms.json").write_text(json.dumps(top | {"frames": [own]}))
    camera = read_calibration(tmp_path).stations[0].camera
    assert (camera.fx, camera.fy, camera.distort(np.array(64.0), np.array(24.0))[0]) == pytest.approx((32, 32, 67.2))


@pytest.mark.parametrize("fisheye", ["fisheye_model: True", "camera_model: fisheye"])
def test_an_opencv_fisheye_beside_its_rectification(tmp_path, fisheye):
    keys = "K: [9, 0, 4, 0, 9, 3, 0, 0, 1]", "D: [0.1, 0, 0, 0]", "R: [0, 0, 0]", "rvec: [0, 0, 1]", "T: [0, 0, 2]"
    (tmp_path / "a.yml").write_text("\n".join(["# from OpenCV", *keys, fisheye]))
    camera = read_calibration(tmp_path).stations[0].camera
    assert camera.lens.fisheye and camera.to_world[0, 0] == pytest.approx(np.cos(1))


def test_a_projection_matrix_keeps_its_skew(tmp_path):
    matrix = np.array([[800, 30, 300], [0, 900, 200], [0, 0, 1]]) @ np.eye(4)[[1, 2, 0]] + [[0, 0, 0, 5]]
    np.savetxt(tmp_path / "left.txt", matrix, delimiter=",", header="P")
    camera, point = read_calibration(tmp_path).stations[0].camera, np.array([2, 0.3, 0.6, 1])
    seen = matrix @ point
    np.testing.assert_allclose(camera.distort(*camera.project(point[None, :3]).T[:2])[0], seen[:2] / seen[2] + 0.5)


@pytest.mark.parametrize("save", ["write_text", "write_binary"])
@pytest.mark.parametrize("model", [model for model in pycolmap.CameraModelId.__members__ if model != "INVALID"])
def test_each_colmap_model_matches_pycolmap_or_is_refused_by_name(tmp_path, model, save):
    theirs = pycolmap.Camera.create_from_model_name(1, model, 500.0, 640, 480)
    theirs.params = theirs.params + np.random.default_rng(1).uniform(0, 0.03, len(theirs.params))
    reconstruction = pycolmap.Reconstruction()
    reconstruction.add_camera_with_trivial_rig(theirs)
    reconstruction.add_image_with_trivial_frame(pycolmap.Image("a.png", camera_id=1, image_id=1), pycolmap.Rigid3d())
    getattr(reconstruction, save)(tmp_path)
    if model in ("FOV", "RAD_TAN_THIN_PRISM_FISHEYE", "SIMPLE_DIVISION", "DIVISION", "EUCM", "EQUIRECTANGULAR"):
        with pytest.raises(PointSplatError, match=rf"lens model \({model}\) is not supported"):
            read_calibration(tmp_path)
        return
    camera, points = read_calibration(tmp_path).stations[0].camera, np.array([[0.5, -0.3, 1], [-1, 1, 2], [0, 0, 1]])
    np.testing.assert_allclose(camera.distort(*camera.project(points).T[:2]), theirs.img_from_cam(points), atol=1e-6)


def test_colmap_rigs_match_pycolmap_with_or_without_images(tmp_path):
    pycolmap.set_random_seed(0)
    options = pycolmap.SyntheticDatasetOptions(num_rigs=2, num_cameras_per_rig=3, num_frames_per_rig=2, num_points3D=5)
    model = pycolmap.synthesize_dataset(options)
    model.write_binary(tmp_path)
    expected = sorted(image.cam_from_world().matrix().ravel().tolist() for image in model.images.values())
    for _ in range(2):
        poses = sorted(
            station.camera.from_world[:3].ravel().tolist() for station in read_calibration(tmp_path).stations
        )
        np.testing.assert_allclose(poses, expected, atol=1e-9)
        (tmp_path / "images.bin").unlink(missing_ok=True)


def test_colmap_text_without_its_empty_lines_and_with_spaces_in_names(written):
    files = written("colmap_text")
    files.edit("\n\n", "\n")
    rig = read_calibration(files.edit("/0001.png", "\\take 2 0001.png"))
    files.check(rig)
    assert rig.stations[0].image == files.root / "images/cam1/take 2 0001.png"


def test_takes_the_largest_colmap_model_and_refuses_a_tie(written):
    files = written("colmap_text")
    shutil.copytree(files.file.parent, files.root / "sparse/1")
    with pytest.raises(PointSplatError, match=r"Both .*sparse.0 and .*sparse.1 are calibrations"):
        read_calibration(files.root)
    files.file.write_text("1 1 0 0 0 0 0 0 7 a.png\n")
    files.check(rig := read_calibration(files.root))
    assert rig.notices == ("Took the COLMAP model sparse/1, which has 3 images, where 0 has 1.",)
    assert names(read_calibration(files.root / "sparse/0")) == ["a"]


def test_refuses_to_choose_between_formats_but_prefers_transforms_json(written):
    written("metashape")
    with pytest.raises(PointSplatError, match="Both .* are calibrations"):
        read_calibration(written("actorshq").root)
    assert read_calibration(written("nerfstudio").root).stations[0].image.name == "0001.png"


def test_names_what_is_no_calibration(tmp_path):
    (tmp_path / "notes.txt").write_text("cameras")
    for name, message in {"": "no capture at", "gone": "no capture at", "notes.txt": "not a calibration"}.items():
        with pytest.raises(PointSplatError, match=message):
            read_calibration(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("metashape", "</cameras>", '<camera sensor_id="0" label="cam4"/></cameras>'),
        (
            "metashape",
            "</cameras>",
            '<camera component_id="1" label="cam4"><transform>0</transform></camera></cameras>',
        ),
        ("meshroom", '"views": [', '"views": [{"poseId": "9", "path": "D:/shoot/cam4.jpg"},'),
        ("anipose", "[metadata]", "[cam4]\nmatrix = []\ndistortions = []\n[metadata]"),
    ],
)
def test_leaves_out_unsolved_cameras_with_a_notice(written, name, old, new):
    files = written(name)
    files.check(rig := read_calibration(files.edit(old, new)))
    assert rig.unsolved == ("cam4",) and rig.notices[0].endswith("camera cam4.")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("nerfstudio", '"w"', '"camera_model": "EQUIRECTANGULAR", "w"', r"entry 1 .*\(EQUIRECTANGULAR\)"),
        ("nerfstudio", '"w"', '"latlong": true, "w"', r"\(latlong\)"),
        ("nerfstudio", '"fl_x"', '"focal"', "'fl_x' is missing"),
        ("nerfstudio", "331.0", "NaN", "cx"),
        ("nerfstudio", '"file_path"', '"camera_label": "a", "file_path"', "camera a 3 times, in different places"),
        ("metashape", '"frame"', '"spherical"', r"camera cam1 .*\(spherical\)"),
        ("metashape", "<p1>", "<p3>1</p3><p1>", "p3, p4"),
        ("metashape", "</cameras>", '<camera master_id="0" label="b"/></cameras>', "multi-camera system"),
        ("realityscan", "brown3t2", "division", r"cam10.xmp.*\(division\)"),
        ("meshroom", "brown", "3deanamorphic4", r"\(3deanamorphic4\)"),
        ("anipose", "0.01]", "0.01, 0, 0, 0, 0, 0, 0, 0, 0.1, 0]", r"\[cam_0\].*tilted sensor"),
        ("anipose", "640.0", "70000", "size, 70000 by 480"),
        ("opencv_yaml", "distortion_coefficients", "my_dist", "if mydist is of the lens distortion"),
        ("opencv_yaml", "distortion_coefficients", "k1", "if k1 is of the lens distortion"),
        ("panoptic", '"cam2"', '"cam2\\u0000"', "a name is one short line"),
        ("easymocap", "T_cam2", "T_cam3", "'T_cam2' is missing"),
        ("middlebury", "3\ncam1", "4\ncam1", "promises 4 cameras and has 3"),
        ("colmap_text", " 7 cam2", " 8 cam2", "'camera 8' is missing"),
        ("actorshq", "cam2,640", "cam2,wide", "line 3 .* w holds something that is not a number"),
    ],
)
def test_refuses_what_it_would_misread(written, name, old, new, message):
    with pytest.raises(PointSplatError, match=message):
        read_calibration(written(name).edit(old, new))


def test_a_pose_is_not_taken_for_a_projection(tmp_path):
    np.savetxt(tmp_path / "0.txt", np.eye(4)[:3])
    with pytest.raises(PointSplatError, match="may be a pose"):
        read_calibration(tmp_path)


def transforms(folder, entries, **top):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "transforms.json").write_text(json.dumps({"camera_angle_x": np.pi / 2, "frames": entries} | top))
    return read_calibration(folder)


def at(x, file, **fields):
    return {"file_path": file, "transform_matrix": (np.eye(4) + x * np.eye(4, k=3)).tolist()} | fields


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.diag([1, 1, -1, 1]), "is mirrored"),
        (np.diag([1, 1, 2, 1]), "equally long"),
        (np.zeros((4, 4)), "not a rotation"),
        (np.full((4, 4), np.nan), "not a finite number"),
        (np.eye(4) + np.eye(4, k=-3), "last column"),
    ],
)
def test_refuses_a_matrix_that_is_no_pose(tmp_path, matrix, message):
    with pytest.raises(PointSplatError, match=f"entry 1 in .*transforms.json: .*{message}"):
        transforms(tmp_path, [{"file_path": "a/0.png", "transform_matrix": matrix.tolist()}])


@pytest.mark.parametrize("layout", ["cam{c}/{f:04}.png", "frame{f}/cam{c}.png", "cam{c}_{f}.png", "cam{c}/rgb/{f}.png"])
def test_an_entry_per_frame_is_one_camera(tmp_path, layout):
    rig = transforms(tmp_path, [at(c + f * 1e-4, layout.format(c=c, f=f), time=f) for f in (1, 2, 3) for c in (1, 2)])
    assert names(rig) == ["cam1", "cam2"] and rig.simultaneous and not rig.notices
    assert rig.stations[1].image == tmp_path / layout.format(c=2, f=1)
    assert rig.stations[1].camera.position[0] == pytest.approx(2.0002, abs=1e-9)


def test_rings_of_a_scan_stay_separate_cameras(tmp_path):
    rig = transforms(tmp_path, [at(n + 2 * r, f"{ring}/{n}.jpg") for r, ring in enumerate("ab") for n in (1, 2)])
    assert names(rig) == ["a_1", "a_2", "b_1", "b_2"]


def test_tells_of_a_camera_that_was_knocked(tmp_path):
    rig = transforms(tmp_path, [at(0, "a/1.png"), *(at(x, f"b/{n}.png") for n, x in enumerate((1, 1, 1.1)))])
    assert rig.notices == ("Held still, though they move in some frames of transforms.json: camera b.",)


def test_an_angle_of_view_takes_its_size_from_the_footage(tmp_path):
    (station,) = transforms(tmp_path, [at(0, "./train/r_0")]).stations
    camera = station.sized(200, 100)
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((100, 100, 100, 50))
    assert station.image == tmp_path / "train/r_0.png" and camera.lens is None


def test_dna_rendering_files_are_found_by_label(tmp_path):
    files = tmp_path / "scenes/0012/images/07/000003.webp", tmp_path / "masks/0012/fmasks/07/000003.png"
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    transforms(tmp_path / "scenes/0012", [at(0, "unused.jpg", camera_label="07")])
    (station,) = read_calibration(tmp_path).stations
    assert (station.image, station.mask) == files


def test_thuman_opens_one_person_at_a_time(written):
    files = written("thuman")
    shutil.copytree(files.file.parent, files.root / "parm/0005_cam1")
    with pytest.raises(PointSplatError, match="Both .*0004.* and .*0005"):
        read_calibration(files.root)
    files.check(rig := read_calibration(files.file))
    assert rig.still and rig.stations[0].mask == files.root / "mask/0004_cam1/2.png"


def test_a_capture_may_be_named_like_a_calibrations_folder(written):
    files = written("colmap_binary", "colmap")
    (files.root / "images").mkdir()
    assert read_calibration(files.root).stations[0].image == files.root / "images/cam1/0001.png"
