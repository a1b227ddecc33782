"""`pointsplat inspect`, through a backend."""

import re
import shutil
import subprocess
import sys

import cv2
import numpy as np


def inspect(*arguments):
    command = [sys.executable, "-X", "utf8", "-m", "pointsplat", "inspect", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)


def test_the_offset_that_it_names_mends_a_late_camera(sample, key_file, tmp_path):
    capture, sheet = tmp_path / "late", tmp_path / "sheet é.png"
    shutil.copytree(sample, capture)
    for file in [*sample.glob("images/03/*"), *sample.glob("masks/03/*")]:
        shutil.copy(file, capture / file.relative_to(sample).with_stem(f"{(int(file.stem) + 2) % 12:06}"))
    late = inspect(capture, "--sheet", sheet)
    assert (late.returncode, late.stderr) == (0, "")
    assert late.stdout.startswith("Cameras: 8 (8 of 448x608)\nFrames: 12 (0-11) at 24 fps\n")
    assert re.findall(r"(?m)^(\d+) .*% +(?!good)(\w.* [+-]\d+)", late.stdout) == [("03", "out of sync by +2")]
    assert sheet.read_bytes().startswith(b"\x89PNG")
    assert cv2.imdecode(np.fromfile(sheet, np.uint8), cv2.IMREAD_COLOR).shape[1] > 1000
    assert "The cameras agree." in inspect(capture, "--offset", "03=2", "--backend", key_file, "--sheet", sheet).stdout


def test_a_long_capture_is_compared_on_all_the_frames_that_an_offset_needs(draw_capture, key_file, tmp_path):
    result = inspect(draw_capture(frames=range(26)), "--backend", key_file, "--sheet", tmp_path / "sheet.png")
    assert (result.returncode, result.stderr) == (0, "") and "cam5" in result.stdout


def test_the_true_offset_wins_where_the_actor_moves_little(shared, key_file, tmp_path):
    capture, sheet = shared / "captures/speaker/input", tmp_path / "sheet.png"
    result = inspect(capture, "--offset", "06=4", "--frame", "11", "--backend", key_file, "--sheet", sheet)
    assert re.findall(r"(?m)^(\d+) .*% +out of sync by ([+-]\d+)", result.stdout) == [("06", "-4")]


def test_a_sheet_of_another_type_is_refused(sample, tmp_path):
    result = inspect(sample, "--sheet", tmp_path / "transforms.json")
    assert result.returncode == 1
    assert "must be a .jpg or .png" in result.stderr
