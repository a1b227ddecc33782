"""Prints how long a frame change takes in Blender: `python scripts/playback_time.py TAKE`."""

import statistics
import sys
import time
from pathlib import Path

import bpy


def measure(label: str, scene: bpy.types.Scene, frames: range) -> None:
    times = []
    for frame in frames:
        start = time.perf_counter()
        scene.frame_set(frame)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{label}: {statistics.median(times):.1f} ms, median of {len(times)}")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    import addon
    from addon.actor.controls import player_node, set_controls

    addon.register()
    bpy.ops.pointsplat.import_take(filepath=sys.argv[1])
    scene, actor = bpy.context.scene, bpy.context.object
    set_controls(actor, {"Real Time": False, "Ends": "Loop"})
    first, last = (player_node(actor).inputs[name].default_value for name in ("First", "Last"))
    frames = range(scene.frame_start + 1, scene.frame_start + 1 + min(50, last - first))
    measure("From disk", scene, frames)
    measure("Seen before", scene, frames)
    set_controls(actor, {"Floor Cut": True, "Relight": 1})
    bpy.ops.pointsplat.add_volume(kind="CROP")
    measure("Seen before, cropped and relit", scene, frames)
    for index in range(1, 20):
        twin = actor.copy()
        scene.collection.objects.link(twin)
        set_controls(twin, {"Frame Offset": scene.frame_start - first + index})
    measure("Twenty of those", scene, frames)
