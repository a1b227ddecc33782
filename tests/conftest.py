import json
import os
import shutil
import time
from pathlib import Path

import pytest

from pointsplat.allocator import reuse_freed_memory
from pointsplat.link.local import LocalBackend

ROOT = Path(__file__).parents[1]
SLOW_FOLDERS = "addon", "cli", "link", "packaging", "pipeline", "training"

# Read when torch loads. Spinning threads would starve the backends and Blenders that the tests start.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
reuse_freed_memory()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share fixtures, so they run in one process. So do all that write to build/."""
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)  # so that both processes end together
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group("addon" if folder == "packaging" else folder))


@pytest.fixture(scope="session")
def shared():
    """Real captures and other people's files, which are not part of the repository."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("needs the real captures in ../shared")
    return path


@pytest.fixture(scope="session")
def sample():
    """The bundled capture."""
    return ROOT / "sample"


@pytest.fixture(scope="session")
def small_sample(sample, tmp_path_factory):
    """The same with a ninth of the pixels, which takes a fraction of the time."""
    import cv2

    folder = shutil.copytree(sample, tmp_path_factory.mktemp("small") / "sample")
    for file in folder.glob("*/*/*"):
        cv2.imwrite(file, cv2.resize(cv2.imread(file), None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA))
    return folder


@pytest.fixture(scope="session")
def backend():
    """A real backend process, for the tests that leave it running."""
    with LocalBackend(device="cpu") as backend:
        yield backend


@pytest.fixture(scope="session")
def key_file(backend, tmp_path_factory):
    """Lets a command use that backend, rather than start its own."""
    while not (key := backend.key()):
        time.sleep(0.05)
    key.write(path := tmp_path_factory.mktemp("key") / "key.json")
    return path


@pytest.fixture
def draw_capture(tmp_path):
    def draw(name="capture é 撮影", frames=range(5), colour=(40, 40, 200)):
        return draw_ball(tmp_path / name, frames, colour)

    return draw


@pytest.fixture(scope="session")
def finished_job(tmp_path_factory, backend):
    """Frames 1001-1005 of the ball, as drafts. Leave its files as they are."""
    from pointsplat.capture.capture import open_capture
    from pointsplat.link.job import Job

    folder = tmp_path_factory.mktemp("finished")
    capture = open_capture(draw_ball(folder / "capture é 撮影", range(1001, 1006), (40, 40, 200)))
    job = Job(capture, folder / "take é", capture.frames, "draft", backend)
    job.run()
    return job


@pytest.fixture
def project(finished_job, tmp_path):
    """Copies of that job's capture and take, to change at will."""
    return [shutil.copytree(path, tmp_path / path.name) for path in (finished_job.capture.root, finished_job.take_path)]


def draw_ball(root, frames, colour):
    """Draws a small capture of a ball, 1 m across, that rests on the floor and rolls along x. Z is up."""
    import cv2
    import numpy as np

    from pointsplat.capture.camera import Camera, look_at

    entries = []
    for index, angle in enumerate(np.arange(6) * np.pi / 3):
        pose = look_at((3 * np.cos(angle), 3 * np.sin(angle), 0.6 + 0.4 * (index % 2)), (0, 0, 0.5))
        camera = Camera(f"cam{index}", 96, 80, 100.0, 100.0, 48.0, 40.0, pose)
        for step, frame in enumerate(frames):
            x, y, depth = camera.project(np.array([[0.05 * step, 0, 0.5]]))[0]
            mask = np.hypot(*np.meshgrid(np.arange(96) + 0.5 - x, np.arange(80) + 0.5 - y)) < 50 / depth
            files = {
                "file_path": f"images/cam{index}/{frame:04}.png",
                "mask_path": f"masks/cam{index}/{frame:04}.png",
            }
            for file, pixels in zip(files.values(), (mask[..., None] * colour, mask * 255), strict=True):
                (root / file).parent.mkdir(parents=True, exist_ok=True)
                (root / file).write_bytes(cv2.imencode(".png", pixels.astype(np.uint8))[1])
        entries.append(files | {"transform_matrix": (pose * [1, -1, -1, 1]).tolist()})
    (root / "transforms.json").write_text(json.dumps({"fps": 25, "w": 96, "h": 80, "fl_x": 100, "frames": entries}))
    return root
