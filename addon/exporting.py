"""File > Export. Blender only samples what the actors show; a child process converts and writes it."""

import hashlib
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from pointsplat.errors import PointSplatError
from pointsplat.export.format import Format

from . import backend, tasks
from .actor.controls import is_actor
from .actor.simulations import rewind, shows_as_rendered, simulation_zones
from .capture.rig import active_actor
from .reporting import TaskOperator

if TYPE_CHECKING:
    from pointsplat.export.destination import Destination
    from pointsplat.export.job import Appearance

    from .actor.shown import Shown

_FORMATS = [
    ("PLY", "PLY", "A file a frame, which every splat tool reads"),
    ("SPZ", "SPZ", "A file a frame, a sixth of the size"),
    ("GLTF", "glTF", "A .glb file a frame"),
    ("USD", "USD", "One animated .usdc file"),
]
_AXES = [
    ("AUTO", "Automatic", "Y down for classic viewers, otherwise Z up"),
    ("Z_UP", "Z Up", "As Blender reads a PLY file"),
    ("Y_DOWN", "Y Down", "As most splat viewers read a PLY file"),
]


class POINTSPLAT_OT_export_splats(TaskOperator):
    """Write the selected actors as the scene shows them: placed, retimed and cropped. Esc cancels"""

    bl_idname = "pointsplat.export_splats"
    bl_label = "Export Splats"

    filepath: StringProperty(subtype="FILE_PATH", options={"PATH_SUPPORTS_BLEND_RELATIVE"})
    filter_glob: StringProperty(default="*.ply;*.spz;*.glb;*.usd;*.usdc", options={"HIDDEN"})
    format: EnumProperty(name="Format", description="The kind of file", items=_FORMATS)
    animation: BoolProperty(name="Animation", description="Export a range of frames, not only the current one")
    frame_start: IntProperty(name="Start", description="The scene's first frame to export", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="The scene's last frame to export", options={"SKIP_SAVE"})
    axes: EnumProperty(name="Axes", description="Which way is up in a PLY file", items=_AXES)
    classic: BoolProperty(
        name="Classic Viewers",
        description="Refit each frame for viewers that blend as 3DGS does, which would thicken the actor. "
        "It needs the backend, and takes seconds a frame",
    )
    pixels_per_metre: IntProperty(
        name="Pixels per Meter", description="How large the viewer will show the actor. 0 is as filmed", min=0
    )
    overwrite: BoolProperty(name="Overwrite", description="Replace files of the same names", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if not self.filepath:
            actor = active_actor(context)
            self.filepath = bpy.path.clean_name(actor.name if actor else "actor")
        self.animation, self.format = self.animation, self.format  # what the browser shows counts as chosen
        self.frame_start, self.frame_end = context.scene.frame_start, context.scene.frame_end
        self.check(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Keeps the name's ending in step with the format."""
        before, suffixes = self.filepath, Format[self.format].suffixes
        if bpy.path.basename(before) and not before.lower().endswith(suffixes):
            others = (suffix for other in Format for suffix in other.suffixes if before.lower().endswith(suffix))
            self.filepath = before[: len(before) - len(next(others, ""))] + suffixes[0]
        return bool(self.filepath != before)

    def draw(self, _context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "format")
        if self.format == "PLY":
            layout.prop(self, "axes")
        for switch, *settings in ("animation", "frame_start", "frame_end"), ("classic", "pixels_per_metre"):
            layout.prop(self, switch)
            column = layout.column(align=True)
            column.active = getattr(self, switch)
            for name in settings:
                column.prop(self, name)
        layout.prop(self, "overwrite")

    def task(self, context: bpy.types.Context) -> tasks.Task:
        from pointsplat.export.destination import Destination

        actors = _chosen_actors(context)
        if not self.filepath:
            raise PointSplatError("Name a file to export to.")
        path, render = Path(bpy.path.abspath(self.filepath)), context.scene.render
        format = Format[self.format] if self.properties.is_property_set("format", ghost=False) else None
        destination = Destination.at(path, self._frames(context.scene), format, self.overwrite)
        settings = {
            "fps": render.fps / render.fps_base,
            "y_down": self.classic if self.axes == "AUTO" else self.axes == "Y_DOWN",
            "pixels_per_metre": self.pixels_per_metre,
        }
        return _export([actor.session_uid for actor in actors], destination, self.classic, settings)

    def _frames(self, scene: bpy.types.Scene) -> range:
        """A script that gives a start or an end means an animation."""
        given = {name for name in ("animation", "frame_start", "frame_end") if self.properties.is_property_set(name)}
        if not (self.animation if "animation" in given else given):
            return range(scene.frame_current, scene.frame_current + 1)
        first, last = (getattr(self if name in given else scene, name) for name in ("frame_start", "frame_end"))
        if last < first:
            raise PointSplatError(f"The export ends at frame {last}, before it starts at {first}.")
        return range(first, last + 1)


CLASSES = (POINTSPLAT_OT_export_splats,)


def draw_export_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator("pointsplat.export_splats", text="PointSplat Actor (.ply/.spz/.glb/.usdc)")


def _chosen_actors(context: bpy.types.Context) -> list[bpy.types.Object]:
    selected = context.view_layer.objects.selected
    for obj in filter(_instances_splats, selected):
        raise PointSplatError(
            f"{obj.name} is a collection instance, whose actors cannot be exported: "
            "make a library override or make the instances real, and select the actors."
        )
    actors = list(filter(_has_splats, selected)) or [active_actor(context)]
    if not actors[0]:
        raise PointSplatError("There is nothing to export: select an actor.")
    for actor in actors:
        if simulation_zones(actor) and not shows_as_rendered(actor):
            raise PointSplatError(
                f"{actor.name} has a simulation, which is exported from the viewport: show the actor and its "
                "modifiers there as in renders, at a Viewport Density of 1, and bake again if it is baked."
            )
    return actors


def _instances_splats(obj: bpy.types.Object) -> bool:
    collection = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    return bool(collection) and any(_has_splats(each) or _instances_splats(each) for each in collection.all_objects)


def _has_splats(obj: bpy.types.Object) -> bool:
    """A frozen frame too."""
    return is_actor(obj) or (obj.type == "POINTCLOUD" and "radiance:base" in obj.data.attributes)


def _export(uids: list[int], destination: "Destination", classic: bool, settings: dict[str, Any]) -> tasks.Task:
    from pointsplat.export.job import Delivery, export

    refitter = backend.running() if classic else None
    if destination.format == Format.USD:
        bpy.utils.expose_bundled_modules()  # the child gets Blender's own USD through sys.path
    with destination.scratch() as scratch:
        frames = yield from _sample(uids, list(destination.files), Path(scratch))
        yield from tasks.errand(export, Delivery(frames, destination, **settings), Path(scratch), backend=refitter)
    tasks.outcome = f"{destination.summary}."


def _sample(
    uids: list[int], frames: list[int], scratch: Path
) -> Generator[tasks.Status, None, dict[int, list["Appearance"]]]:
    """Plays the frames once and in order, as simulations need, and then puts the playhead back."""
    from .actor.shown import shown
    from .actor.takes import played_take

    scene = bpy.context.scene
    scene_uid, frame_before, subframe = scene.session_uid, scene.frame_current, scene.frame_subframe
    pixels = [played_take(actor).manifest.pixel if is_actor(actor) else None for actor in _actors(uids)]
    # Setting even the current frame would discard unkeyed poses.
    still = frames == [frame_before] and not subframe and all(actor.visible_get() for actor in _actors(uids))
    early = () if still else rewind(scene, _actors(uids), frames[0])
    sampled: dict[int, list[Appearance]] = {}
    try:
        for done, frame in enumerate((*early, *frames)):
            status = tasks.Status(f"Reading frame {frame}", done / (len(early) + len(frames)))
            yield status
            actors = _actors(uids)
            if frame in early:
                bpy.context.scene.frame_set(frame)
                continue
            there = still and bpy.context.scene.frame_current == frame
            sampled[frame] = []
            for view, pixel in zip(shown(bpy.context, actors, None if there else frame), pixels, strict=True):
                sampled[frame].append(_store(view, pixel, scratch))
                yield status
    finally:
        for scene in bpy.data.scenes:
            if scene.session_uid == scene_uid and not still:
                scene.frame_set(frame_before, subframe=subframe)
    return sampled


def _actors(uids: list[int]) -> list[bpy.types.Object]:
    found = {obj.session_uid: obj for obj in bpy.context.scene.objects}
    if not all(uid in found and _has_splats(found[uid]) for uid in uids):
        raise PointSplatError("The export stopped, as one of its actors has left the scene.")
    return [found[uid] for uid in uids]


def _store(view: "Shown", pixel: float | None, scratch: Path) -> "Appearance":
    """Frames that look alike share a file, so a hold or a loop is stored and refitted once."""
    from pointsplat.export.job import Appearance
    from pointsplat.splats.ply import write_ply

    gaussians = view.gaussians.map(lambda array: array[:0]) if view.disabled else view.gaussians
    digest = hashlib.sha256(b"".join(array.tobytes() for array in gaussians.arrays.values()))
    file = scratch / f"{digest.hexdigest()[:32]}.ply"
    if not file.exists():
        write_ply(file, gaussians, durable=False)
    return Appearance(file, view.matrix.tolist(), pixel)
