"""How long the add-on holds Blender up, and how it compares with the command line. Uses the bundled sample."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bpy  # first, as it provides addon_utils

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "sample"


def processor_seconds() -> float:
    """Of this process and its children, so that a busy machine does not count."""
    return sum(os.times()[:4])


def tick_through(label: str, make_task: Callable[[], object]) -> None:
    """As the timer does."""
    tasks, start, began = sys.modules["addon.tasks"], time.thread_time(), processor_seconds()
    tasks.start(make_task())
    press, ticks = time.thread_time() - start, [0.0]
    while tasks.status:
        time.sleep(tasks.INTERVAL)
        start = time.thread_time()
        tasks.step()
        ticks.append(time.thread_time() - start)
    assert not tasks.error, tasks.error
    sys.modules["addon.backend"].stop()  # a child's time counts once it has ended
    seconds = processor_seconds() - began
    print(f"{label}: {seconds:.1f} s, press {1000 * press:.0f} ms, longest tick {1000 * max(ticks):.1f} ms")


def write_large_rig(folder: Path, cameras: int, frames: int) -> Path:
    calibration = json.loads((SAMPLE / "transforms.json").read_bytes())
    sources, calibration["frames"] = calibration["frames"], []
    for index in range(cameras):
        source = sources[index % len(sources)]
        (folder / f"cam{index}").mkdir(parents=True)
        for frame in range(frames):
            (folder / f"cam{index}" / f"{frame:06}.jpg").symlink_to(SAMPLE / source["file_path"])
        entry = {name: value for name, value in source.items() if name != "mask_path"}
        calibration["frames"].append(entry | {"camera_label": f"cam{index}", "file_path": f"cam{index}/000000.jpg"})
    (folder / "transforms.json").write_text(json.dumps(calibration))
    return folder


def main(folder: Path) -> None:
    import addon_utils

    sys.path.insert(0, str(ROOT))
    start = time.thread_time()
    addon_utils.enable("addon", default_set=True)
    print(f"Enabling: {1000 * (time.thread_time() - start):.0f} ms")
    bpy.context.preferences.addons["addon"].preferences.backend_python = sys.executable
    from addon.actor.takes import relink_take, reload_take
    from addon.capture.importing import import_capture, import_take
    from addon.reconstruct.job import reconstruct

    began = processor_seconds()
    command = [sys.executable, "-m", "pointsplat", "reconstruct", SAMPLE, folder / "command", "--quality", "draft"]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    print(f"The command line, 12 drafts: {processor_seconds() - began:.1f} s")
    bpy.ops.pointsplat.import_capture(filepath=str(SAMPLE))
    rig, take = bpy.context.object, folder / "take"
    tick_through("Reconstruct, 12 drafts", lambda: reconstruct(rig, (0, 11), "draft", take))
    for frame in range(12, 5000):
        os.link(take / "frames" / "000000.ply", take / "frames" / f"{frame:06}.ply")
    tick_through("Redo 3 frames of 5,000", lambda: reconstruct(rig, (0, 2), "draft", take, redo=True))
    tick_through("Import that take", lambda: import_take(take))
    tick_through("Reload it", lambda: reload_take(bpy.context.object))
    tick_through("Relink it", lambda: relink_take(bpy.context.object, take))
    large = write_large_rig(folder / "large", cameras=100, frames=1000)
    tick_through("Import 100 cameras of 1,000 frames", lambda: import_capture(large))
    addon_utils.disable("addon")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
