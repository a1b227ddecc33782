"""`pointsplat export`."""

import json
import signal
import struct
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from pointsplat.cli import app
from pointsplat.splats.frame_files import read_frame, write_frame


@pytest.fixture
def export(make_take, tmp_path, monkeypatch):
    make_take(tmp_path / "take")
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, ["export", *line.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("out --frames 11-12", ["000011.ply", "000012.ply"]),
        ("out --frames 11 --format gltf", ["000011.glb"]),
        ("out/{a}#é.spz --frames 10,13", ["{a}#é_000010.spz", "{a}#é_000013.spz"]),
        ("out/a.PLY --frames 12", ["a.PLY"]),
    ],
)
def test_names(export, tmp_path, line, expected):
    export(f"take {line}")
    assert names(tmp_path / "out") == expected


def test_a_takes_frame_stands_for_itself(export, tmp_path):
    export("take/frames/000012.ply out/a.glb")
    assert names(tmp_path / "out") == ["a.glb"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {10: 10, 11: 11, 12: 12, 13: 13}),
        ("--speed 2 --start 1", {1: 10, 2: 12}),
        ("--speed -1 --frames 11-13", {11: 13, 12: 12, 13: 11}),
        ("--fps 48 --frames 10-11 --start 0", {0: 10, 1: 11, 2: 11}),
    ],
)
def test_frames_are_retimed_and_stand_upright(export, tmp_path, confetti, options, expected):
    export(f"take out {options}")
    assert names(tmp_path / "out") == [f"{frame:06}.ply" for frame in expected]
    for new, old in expected.items():
        read = read_frame(tmp_path / f"out/{new:06}.ply")
        np.testing.assert_allclose(read.means, confetti(seed=old).means, atol=1e-4)
        np.testing.assert_allclose(read.sh, confetti(seed=old).sh, atol=1e-4)


def test_cuts_apply_after_the_transform(export, tmp_path, confetti):
    placing = "--location 5 0 0 --rotation 0 0 90 --scale 1 1 2"
    export(f"take a.ply --frames 10 {placing} --floor 1 --crop 9 9 3 5 -9 0 --erase 0 0 0 9 9 2")
    x, y, z = confetti(seed=10).means.T
    kept = (z > 0.5) & (z < 1.5) & (y < 0) & ~((x > 0) & (z < 1))
    assert 10 < kept.sum() < 100
    np.testing.assert_allclose(read_frame(tmp_path / "a.ply").means, np.stack([5 - y, x, 2 * z], 1)[kept], atol=1e-4)


def test_other_axes(export, tmp_path, confetti):
    export("take down.ply --frames 10 --y-down")
    export("take same.ply --frames 10 --as-calibrated")
    x, y, z = confetti(seed=10).means.T
    np.testing.assert_allclose(read_frame(tmp_path / "down.ply").means.T, [x, -z, y], atol=1e-4)
    np.testing.assert_array_equal(
        *(read_frame(tmp_path / name).means for name in ("same.ply", "take/frames/000010.ply"))
    )


def test_converts_another_tools_file(export, tmp_path, confetti):
    write_frame(tmp_path / "a.spz", confetti())
    export("a.spz b.ply")
    np.testing.assert_array_equal(*(read_frame(tmp_path / name).means for name in ("a.spz", "b.ply")))


@pytest.mark.parametrize(
    ("files", "line", "written", "said"),
    [
        ("s_0 s_2 s_4", "s_2.ply --frames 2", "s_4", "frame 2 is s_4.ply"),
        ("s_0 s_2 s_4", "s_2.ply --single", "s_2", None),
        ("a_1 a_01 a_2", "a_1.ply --frames 1", "a_1", None),
        ("a_1 a_01 a_2", "a_01.ply --frames 1", "a_01", None),
    ],
)
def test_one_of_several_numbered_files(export, tmp_path, confetti, files, line, written, said):
    counts = {name: count for count, name in enumerate(files.split(), 1)}
    for name, count in counts.items():
        write_frame(tmp_path / f"{name}.ply", confetti(count))
    output = export(f"{line} out.ply")
    assert len(read_frame(tmp_path / "out.ply").means) == counts[written]
    assert said in output if said else "Warning" not in output


def test_a_broken_sibling_matters_only_if_it_is_needed(export, tmp_path, confetti):
    write_frame(tmp_path / "a_1.ply", confetti())
    (tmp_path / "a_2.ply").write_bytes((tmp_path / "a_1.ply").read_bytes()[:3000])
    export("a_1.ply one.ply --frames 1")
    assert "a_2.ply is not a readable" in export("a_1.ply both.ply", status=1)
    assert "a_2.ply is not a readable" in export("a_2.ply two.ply --single", status=1)


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        ("take take/frames --overwrite", "holds a take's frames"),
        ("take take/frames/../frames/000010.ply --frames 11 --overwrite", "holds a take's frames"),
        ("take take/take.json --overwrite", "must end in .ply or .spz or .glb"),
        ("take o.mp4", "must end in .ply or .spz or .glb"),
        ("take mine", "000012.ply exists"),
        ("take mine/000012.ply/a.ply", "Cannot write in"),
        ("take a.ply --format spz", "must end in .spz"),
        ("take out --speed 0", "do not give between 1 and"),
        ("take out --speed nan", "do not give between 1 and"),
        ("take out --scale 1 1e300 1", "must be finite"),
        ("take out --floor nan", "must be numbers"),
        ("take out --frames 9-12", "The take has frames 10-13"),
        ("mine out", "no take at"),
    ],
)
def test_refusals_change_nothing(export, tmp_path, line, sentence):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/000012.ply").write_text("precious")
    before = contents(tmp_path)
    assert sentence in export(line, status=1)
    assert contents(tmp_path) == before


def test_overwrites_when_asked_and_warns_of_gaps(export, tmp_path):
    export("take out")
    (tmp_path / "take/frames/000011.ply").unlink()
    assert "nothing between frames 10 and 12" in export("take out --overwrite --floor 9")
    assert [len(read_frame(file).means) for file in sorted((tmp_path / "out").iterdir())] == [0, 200, 0, 0]


@pytest.mark.parametrize("option", ["--floor 100", "--crop 50 50 50 90 90 90", "--scale 0 0 0"])
def test_warns_of_frames_that_lose_every_splat_but_not_of_an_actor_off_stage(export, tmp_path, confetti, option):
    write_frame(tmp_path / "take/frames/000010.ply", confetti(0))
    assert "Warning" not in export("take whole --frames 10-11")
    assert "no splats are left in frame 11:" in export(f"take cut --frames 10-11 {option}")


def test_warns_of_frames_from_earlier_settings(export, tmp_path):
    assert "Warning" not in export("take a.ply --frames 11")
    manifest = tmp_path / "take/take.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"revised": True}))
    assert "frames 11-12 from other settings" in export("take out --frames 11-12")


@pytest.mark.parametrize(("floor", "meshes"), [(0, 1), (9, 0)])
def test_a_glb_is_whole_with_or_without_splats(export, tmp_path, floor, meshes):
    export(f"take a.glb --frames 10 --floor {floor}")
    data = (tmp_path / "a.glb").read_bytes()
    magic, version, length, text_length = struct.unpack_from("<4sIII", data)
    assert (magic, version, length, text_length % 4) == (b"glTF", 2, len(data), 0)
    assert len(json.loads(data[20 : 20 + text_length]).get("meshes", [])) == meshes


def test_usd_holds_each_frame_until_the_next(export, tmp_path, confetti):
    Usd = pytest.importorskip("pxr.Usd")
    write_frame(tmp_path / "take/frames/000010.ply", confetti(0, degree=0))
    export("take é.usdc --speed 0.5")
    stage = Usd.Stage.Open(str(tmp_path / "é.usdc"))
    positions = stage.GetDefaultPrim().GetAttribute("positions")
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode(), stage.GetTimeCodesPerSecond()) == (10, 16, 24)
    assert positions.GetTimeSamples() == [10, 11, 13, 15] and not positions.Get(10)
    for time, frame in (11, 11), (12.9, 11), (14.5, 12), (16, 13):
        np.testing.assert_allclose(np.array(positions.Get(time))[:200], confetti(seed=frame).means, atol=1e-4)
    assert names(tmp_path) == ["take", "é.usdc"]


def test_a_broken_frame_leaves_the_old_usd_file(export, tmp_path):
    pytest.importorskip("pxr")
    (tmp_path / "a.usd").write_text("old")
    (tmp_path / "take/frames/000012.ply").write_text("broken")
    assert "000012.ply is not a readable" in export("take a.usd --overwrite", status=1)
    assert (tmp_path / "a.usd").read_text() == "old" and names(tmp_path) == ["a.usd", "take"]


@pytest.mark.parametrize("number", [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")])
def test_a_signal_to_end_leaves_no_scratch_folder(export, tmp_path, monkeypatch, request, number):
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, signal.SIG_DFL)))  # under nohup too
    # The handler is called directly, as a signal without one would end pytest.
    monkeypatch.setattr("pointsplat.export.job.write_ply", lambda *_, **__: signal.getsignal(number)(0, None))
    export("take out", status=130)
    assert names(tmp_path / "out") == []
