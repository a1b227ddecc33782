import re
import stat
import subprocess
import sys

import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.splats.ply import read_ply
from pointsplat.splats.take import Take

COMMAND = [sys.executable, "-X", "utf8", "-m", "pointsplat"]


def pointsplat(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8", timeout=600)


def assert_fails(result, sentence):
    assert result.returncode == 1
    assert re.fullmatch(f"Error: .*{sentence}.*\n", result.stderr), result.stderr


def test_reconstructs_the_sample(sample, tmp_path):
    frame = open_capture(sample).frames[1]
    result = pointsplat("reconstruct", sample, tmp_path / "take", "--frames", str(frame), "--quality", "draft")
    assert (result.returncode, result.stderr) == (0, "")
    take = Take.open(tmp_path / "take")
    assert take.frames == (frame,)
    heights = read_ply(take.frame_path(frame)).means @ take.placement[2, :3] + take.placement[2, 3]
    assert abs(heights.min()) < 0.05 and 1.4 < heights.max() < 2.2


def test_reconstructs_through_a_backend_started_by_hand(draw_capture, tmp_path):
    capture, take, key = draw_capture(), tmp_path / "take é", tmp_path / "key.json"
    command = ("reconstruct", capture, take, "--quality", "draft", "--backend", key)
    (capture / "images/cam1/0004.png").write_text("not a picture")
    with subprocess.Popen([*COMMAND, "serve", "--key-file", key], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            secret, permissions = key.read_bytes(), stat.S_IMODE(key.stat().st_mode)
            assert pointsplat(*command, "--frames", "1").returncode == 0
            assert_fails(pointsplat(*command, "--frames", "3-4"), r"Camera cam1, frame 4: .*0004\.png is damaged")
        finally:
            server.terminate()
    assert Take.open(take).frames == (1, 3)
    if sys.platform != "win32":
        assert permissions == 0o600 and not key.exists()
    key.write_bytes(secret)
    assert_fails(pointsplat(*command), "No backend at")


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        (["--frames", "3-9"], "has frames 0-4"),
        (["--device", "abacus"], "abacus"),
        (["--backend", "nowhere.json"], "nowhere.json"),
        (["--backend", "key.json", "--device", "cpu"], "to `pointsplat serve`"),
    ],
)
def test_a_mistake_gives_one_sentence_and_no_take(draw_capture, tmp_path, options, sentence):
    assert_fails(pointsplat("reconstruct", draw_capture(), tmp_path / "take", *options), sentence)
    assert not (tmp_path / "take").exists()


def test_doctor():
    result = pointsplat("doctor", "--device", "cpu")
    assert re.search(r"torch +\d.*device +cpu.*render engine +\S", result.stdout, re.DOTALL), result.stderr


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "reconstruct" in result.stdout and "typer" in modules
    assert not modules & {"torch", "numba", "numpy", "cv2", "zmq", "rich"}
