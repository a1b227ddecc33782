"""Running again on a take that has frames."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.link.job import Job
from pointsplat.splats.frame_files import read_frame, write_frame
from pointsplat.splats.placement import Overrides
from pointsplat.splats.recognition import is_take_of
from pointsplat.splats.source import has_footage_of
from pointsplat.splats.take import Take
from pointsplat.splats.take_writer import OtherModelError, OtherSettingsError

ALL = range(1001, 1006)
LEFT_HALF = [[1, 0, 0, -0.8], [0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]]


@pytest.fixture
def run(project, backend):
    def run(frames=ALL, quality="draft", take=project[1], **options):
        job = Job(open_capture(project[0]), take, frames, quality, backend, **options)
        job.run()
        return job

    return run


def repaint(file, change):
    file.write_bytes(cv2.imencode(".png", change(cv2.imdecode(np.fromfile(file, "u1"), cv2.IMREAD_UNCHANGED)))[1])


def edit_json(file, change):
    change(fields := json.loads(file.read_bytes()))
    file.write_text(json.dumps(fields))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_only_missing_and_cut_frames_are_made_and_an_edited_one_stays(run, project):
    before = contents(project[1])
    assert run().kept == list(ALL) and contents(project[1]) == before
    take = Take.open(project[1])
    take.frame_path(1001).unlink()
    take.frame_path(1002).write_bytes(before[take.frame_path(1002)][:5000])
    write_frame(take.frame_path(1004), read_frame(take.frame_path(1004)).map(lambda array: array[:9]))
    assert run().finished == [1001, 1002]


def test_a_changed_image_remakes_the_frames_that_read_it(run, project):
    repaint(project[0] / "images/cam4/1005.png", lambda pixels: pixels // 2)
    assert run().finished == [1004, 1005]


def test_a_dead_camera_does_not_make_two_captures_one(draw_capture, backend, tmp_path):
    first, second = draw_capture("a", range(1)), draw_capture("b", range(1), colour=(200, 40, 40))
    for capture in first, second:
        repaint(capture / "images/cam0/0000.png", np.zeros_like)
    Job(open_capture(first), tmp_path / "take", [0], "draft", backend).run()
    with pytest.raises(PointSplatError, match="other footage"):
        Job(open_capture(second), tmp_path / "take", [0], "draft", backend)


def test_a_link_that_leads_to_another_capture_now_does_not_let_redo_replace_the_take(draw_capture, backend, tmp_path):
    first, second = draw_capture("a", range(1)), draw_capture("b", range(1), colour=(200, 40, 40))
    (link := tmp_path / "current").symlink_to(first)
    Job(open_capture(link), tmp_path / "take", [0], "draft", backend).run()
    link.unlink()
    link.symlink_to(second)
    with pytest.raises(PointSplatError, match="other footage"):
        Job(open_capture(link), tmp_path / "take", [0], "draft", backend, redo=True)


def test_mending_every_mask_mends_the_floor_too(draw_capture, backend, tmp_path):
    capture = draw_capture(frames=range(1))

    def floor():
        Job(open_capture(capture), tmp_path / "take", [0], "draft", backend).run()
        return Take.open(tmp_path / "take").placement[2][3]

    whole = contents(capture / "masks")
    for file in whole:
        repaint(file, lambda mask: mask * (np.arange(80) < 46)[:, None])
    assert floor() < -0.15
    for file, data in whole.items():
        file.write_bytes(data)
    assert floor() == pytest.approx(0, abs=0.06)


def test_a_capture_is_known_without_the_frame_that_was_measured(draw_capture, backend, tmp_path):
    capture, take = draw_capture(frames=range(7)), tmp_path / "take"
    Job(open_capture(capture), take, [0, 1], "draft", backend).run()
    for file in capture.glob(f"*/*/{Take.open(take).manifest.capture.frame:04}.png"):
        file.unlink()
    assert is_take_of(Take.open(take), open_capture(capture))
    job = Job(open_capture(capture), take, [0, 1, 2], "draft", backend)
    job.run()
    assert (job.kept, job.finished) == ([0, 1], [2])
    assert has_footage_of(job.take.manifest.capture, open_capture(capture))


def test_an_empty_stage_does_not_make_two_captures_one(draw_capture, backend, tmp_path):
    first, second = draw_capture("a", range(5)), draw_capture("b", range(5), colour=(200, 40, 40))
    for file in [*first.glob("*/*/000[34].png"), *second.glob("*/*/000[34].png")]:
        repaint(file, np.zeros_like)
    Job(open_capture(first), tmp_path / "take", [2, 4], "draft", backend).run()
    for file in second.glob("*/*/000[012].png"):
        file.unlink()
    with pytest.raises(PointSplatError, match="other footage"):
        Job(open_capture(second), tmp_path / "take", [3], "draft", backend)


def test_frames_from_a_trial_offset_are_named_until_they_are_remade(run, project, backend):
    trial = Job(open_capture(project[0]).with_offsets({"cam1": 1}), project[1], [1002], "draft", backend)
    trial.run()
    assert "still holds frames 1001,1003-1005" in trial.notices[-1]
    assert Take.open(project[1]).outdated_frames() == [1002]
    assert "still holds frame 1002" in run([1005]).notices[-1]
    assert not run().notices and not Take.open(project[1]).outdated_frames()


def test_a_range_is_redone_at_a_higher_quality_which_is_then_kept(run, project):
    assert run([1002], "standard").finished == [1002]
    job = run()
    assert not job.finished
    assert [job.take.record(frame).quality for frame in (1001, 1002)] == ["draft", "standard"]
    assert run([1002], redo=True).take.record(1002).quality == "draft"


def test_another_model_is_refused_for_a_part_and_never_mixed_silently(run, project):
    edit_json(project[1] / "take.json", lambda fields: fields["settings"].update(model="older"))
    for record in project[1].glob("records/*.json"):
        edit_json(record, lambda fields: fields.update(basis=Take.open(project[1]).manifest.basis))
    before = contents(project[1])
    with pytest.raises(OtherModelError, match=r"another model \(older, not "):
        run([1001])
    assert contents(project[1]) == before
    assert "still holds frames 1002-1005 from other settings" in run([1001], redo=True).notices[1]
    job = run([1001, 1002])
    assert job.finished == [1002] and "frames 1003-1005" in job.notices[0]


def test_a_stage_is_a_setting_that_the_take_keeps(run, project):
    with pytest.raises(OtherSettingsError, match="another stage box"):
        run([1001], stage=LEFT_HALF)
    for frame in ALL[1:]:
        Take.open(project[1]).frame_path(frame).unlink()
    assert run([1001], stage=LEFT_HALF).finished == [1001]
    job = run([1001, 1002])
    assert job.finished == [1002] and not job.notices
    assert read_frame(job.take.frame_path(1002)).means[:, 0].max() < 0.3


def test_a_frame_that_the_capture_has_lost_stays_and_is_told(run, project):
    for file in project[0].glob("*/*/1005.png"):
        file.unlink()
    job = run([1001])
    assert 1005 in job.take.frames and "frame 1005, which the capture no longer has" in job.notices[-1]


def test_overrides_move_the_take_and_remake_nothing(run):
    job = run(overrides=Overrides(metres_per_unit=2.0))
    assert not job.finished
    assert np.linalg.norm(run().take.placement[0, :3]) == pytest.approx(2)


def test_computed_masks_are_saved_and_a_fixed_one_makes_its_frames_stale(run, project, tmp_path):
    for image in project[0].glob("images/*/*.png"):
        repaint(image, lambda pixels: np.where(pixels.any(axis=2, keepdims=True), pixels, np.uint8([30, 200, 30])))
    shutil.move(project[0] / "masks", tmp_path / "true")
    edit_json(project[0] / "transforms.json", lambda fields: [entry.pop("mask_path") for entry in fields["frames"]])
    take = tmp_path / "keyed"
    job = run([1002, 1004], take=take, storage="spz")
    assert job.take.frame_path(1002).suffix == ".spz" and len(read_frame(job.take.frame_path(1002)).means) > 1000
    fixed = take / "masks/cam1/001005.png"
    computed, true = (cv2.imread(str(file), 0) > 127 for file in (fixed, tmp_path / "true/cam1/1005.png"))
    assert (computed & true).sum() > 0.85 * (computed | true).sum()
    assert not run([1002, 1004], take=take).finished
    shutil.copy(tmp_path / "true/cam1/1005.png", fixed)
    painted = fixed.read_bytes()
    assert run([1002, 1004], take=take).finished == [1004] and fixed.read_bytes() == painted
    repaint(project[0] / "images/cam1/1005.png", lambda pixels: np.roll(pixels, 1, axis=0))
    job = run([1002, 1004], take=take)
    assert job.finished == [1004] and any("Painted masks" in notice for notice in job.notices)
    assert fixed.read_bytes() != painted == next(fixed.parent.glob("001005.old-*.png")).read_bytes()
    repaint(project[0] / "images/cam1/1005.png", lambda pixels: np.roll(pixels, -1, axis=0))
    assert run([1004], take=take).finished == [1004]
    assert fixed.read_bytes() == painted and not run([1004], take=take).finished
    with pytest.raises(PointSplatError, match="stored as spz"):
        run(take=take, storage="ply")


def test_a_take_of_the_first_format_gains_frames(sample, tmp_path, backend):
    root = shutil.copytree(Path(__file__).parents[1] / "splats/takes/1", tmp_path / "take")
    old = Take.open(root)
    first = old.frame_path(0).read_bytes()
    job = Job(open_capture(sample), root, [2], "draft", backend, redo=True)  # as the weights may have changed since
    job.run()
    take = Take.open(root)
    assert (take.manifest.version, take.frames, take.frame_path(0).read_bytes()) == (2, (0, 1, 2), first)
    np.testing.assert_array_equal(take.placement, old.placement)
    assert "frames 0-1 from other settings or another version" in job.notices[-1]
