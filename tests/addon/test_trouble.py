"""Bad input, and jobs that do not get to finish."""

import os
import select
import sys
from pathlib import Path

import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.splats.take import Take


def test_errors_are_one_sentence_that_names_the_cause(artist, draw_capture, tmp_path):
    capture = draw_capture(frames=range(1001, 1004))
    seen = artist("meet_errors", capture, tmp_path)
    causes = {
        "no rig": "import one",
        "no capture": str(tmp_path),
        "no take": str(tmp_path),
        "no camera": "nope",
        "timestamps": "20270102121003",
        "no frames": "1001-1003",
        "no backend": "Install Backend",
        "no python": str(tmp_path / "python"),
        "corrupt image": str(Path(open_capture(capture).cameras[2].name, "1002.png")),
    }
    for case, cause in causes.items():
        error = seen["errors"][case]
        assert cause in error
        assert error.endswith(".") and ". " not in error and "\n" not in error
    assert Take.open(tmp_path / "take").frames == (1001, 1003)
    assert seen["splats"][0][0] > 1000


def test_interrupted_jobs_end_cleanly(artist, draw_capture, tmp_path):
    seen = artist("interrupt_jobs", draw_capture(frames=range(1001, 1010)), tmp_path)
    assert seen["busy"] and seen["idle"]
    assert "Resume" in seen["panel"]
    assert seen["kept"][0][0] > 1000
    assert 1009 not in Take.open(tmp_path / "cancelled").frames
    assert seen["stopped_by_load"] and seen["stopped_by_disable"]
    assert seen["orphan"] == ["", 0]
    assert Take.open(tmp_path / "orphan").frames == (1001, 1002, 1003)
    assert seen["crash"].startswith("The backend stopped while it was working on frame 100")


@pytest.mark.skipif(sys.platform != "linux", reason="watches the backend through a pidfd")
def test_the_backend_ends_when_blender_is_killed(artist, draw_capture, tmp_path):
    capture = draw_capture(frames=range(1001, 1041))
    with artist.start("hang_mid_job", capture, tmp_path / "take") as blender:
        try:
            backend = os.pidfd_open(next(int(line.split()[1]) for line in blender.stdout if line.startswith("BACKEND")))
            assert not select.select([backend], [], [], 0)[0]
        finally:
            blender.kill()
    assert select.select([backend], [], [], 60)[0]
    os.close(backend)
