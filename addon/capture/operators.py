"""The buttons of the Capture section, the File > Import entries, and drag-and-drop."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ImportHelper, poll_file_object_drop

from pointsplat.errors import PointSplatError

from .. import tasks
from ..actor.controls import is_actor
from ..cautions import cautions
from ..reporting import TaskOperator, reporting
from .cameras import reset, settle
from .photos import follow_frame
from .rig import is_capture_camera, is_rig, required_rig
from .settings import absolute_path

CALIBRATION_SUFFIXES = ".json .txt .bin .xml .xmp .sfm .yml .yaml .toml .csv .npy .p".split()  # noqa: SIM905
_SPLAT_SUFFIXES = [".ply", ".spz"]


def _filter(suffixes: list[str]) -> object:
    return StringProperty(default=";".join(f"*{suffix}" for suffix in suffixes), options={"HIDDEN"})


class _Import(TaskOperator):
    bl_options = {"UNDO"}
    section = "Capture"

    def cautions(self, context: bpy.types.Context) -> list[str]:
        added = context.view_layer.objects.active
        return cautions(added, context.scene) if added and (is_rig(added) or is_actor(added)) else []


class POINTSPLAT_OT_import_capture(ImportHelper, _Import):
    """Add a capture's cameras, with their footage behind them. Choose its folder, or a file of its calibration"""

    bl_idname = "pointsplat.import_capture"
    bl_label = "Import Capture"

    filter_glob: _filter(CALIBRATION_SUFFIXES)
    calibration: StringProperty(
        name="Calibration",
        description="The path of a calibration that is kept apart from the footage",
        options={"SKIP_SAVE"},
    )

    def task(self, _context: bpy.types.Context) -> tasks.Task:
        from .importing import import_capture

        return import_capture(
            absolute_path(self.filepath), absolute_path(self.calibration) if self.calibration else None
        )


class POINTSPLAT_OT_load_sample(_Import):
    """Import the small capture that comes with the add-on"""

    bl_idname = "pointsplat.load_sample"
    bl_label = "Load Sample"

    def task(self, _context: bpy.types.Context) -> tasks.Task:
        from .importing import import_capture

        return import_capture(Path(__file__).parents[1] / "sample")


class POINTSPLAT_OT_import_take(ImportHelper, _Import):
    """Add an actor that plays a take. Choose its folder, its take.json, or another tool's PLY or SPZ file"""

    bl_idname = "pointsplat.import_take"
    bl_label = "Import Take"

    filter_glob: _filter([".json", *_SPLAT_SUFFIXES])

    def task(self, _context: bpy.types.Context) -> tasks.Task:
        from .importing import import_take

        return import_take(absolute_path(self.filepath))


class POINTSPLAT_OT_drop(_Import):
    """Import a take, splats or a capture, whichever the file belongs to"""

    bl_idname = "pointsplat.drop"
    bl_label = "Import with PointSplat"
    bl_options = {"UNDO", "INTERNAL"}

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})

    def task(self, _context: bpy.types.Context) -> tasks.Task:
        from pointsplat.splats.take import MANIFEST_NAME

        from .importing import import_capture, import_take

        path = absolute_path(self.filepath)
        is_take = path.name == MANIFEST_NAME or path.suffix.lower() in _SPLAT_SUFFIXES
        return import_take(path) if is_take else import_capture(path)


class POINTSPLAT_FH_drop(bpy.types.FileHandler):
    bl_label = "PointSplat"
    bl_import_operator = "pointsplat.drop"
    bl_file_extensions = ";".join(CALIBRATION_SUFFIXES + _SPLAT_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(poll_file_object_drop(context))


class POINTSPLAT_OT_reload_capture(_Import):
    """Read the capture again, after its frames, calibration or folder have changed. Edited cameras stay as they are"""

    bl_idname = "pointsplat.reload_capture"
    bl_label = "Reload Capture"

    def task(self, context: bpy.types.Context) -> tasks.Task:
        from .importing import reload_capture

        return reload_capture(required_rig(context))


class _OnCamera(bpy.types.Operator):
    bl_options = {"UNDO"}
    section = "Capture"

    camera: StringProperty(name="Camera", description="The camera object's name")

    def act(self, context: bpy.types.Context, camera: bpy.types.Object) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        with reporting(self):
            camera = context.scene.objects.get(self.camera)
            if not (camera and is_capture_camera(camera)):
                raise PointSplatError(f"The scene has no capture camera named {self.camera}.")
            self.act(context, camera)
            return {"FINISHED"}
        return {"CANCELLED"}


class POINTSPLAT_OT_look_through(_OnCamera):
    """Make this the scene's camera, and give the scene its resolution and pixel aspect"""

    bl_idname = "pointsplat.look_through"
    bl_label = "Look Through"

    def act(self, context: bpy.types.Context, camera: bpy.types.Object) -> None:
        context.scene.camera, render = camera, context.scene.render
        render.resolution_x, render.resolution_y = camera.data.pointsplat.resolution
        render.pixel_aspect_x, render.pixel_aspect_y = camera.data.pointsplat.pixel_aspect
        follow_frame(context.scene)
        if context.area and context.area.type == "VIEW_3D":
            context.space_data.region_3d.view_perspective = "CAMERA"


class POINTSPLAT_OT_reset_camera(_OnCamera):
    """This camera was edited, and is used as it stands. Put it back where the calibration has it"""

    bl_idname = "pointsplat.reset_camera"
    bl_label = "Reset Camera"

    def act(self, _context: bpy.types.Context, camera: bpy.types.Object) -> None:
        if not (camera.parent and is_rig(camera.parent) and camera.data.pointsplat.is_property_set("calibrated_pose")):
            raise PointSplatError(f"The camera {camera.name} has no calibration to go back to.")
        settle(camera.parent)
        reset(camera, camera.parent)


class RigOperator(bpy.types.Operator):
    bl_options = {"UNDO"}
    edits_rig = True

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        with reporting(self):
            self.act(context, required_rig(context, self.edits_rig))
            return {"FINISHED"}
        return {"CANCELLED"}


class POINTSPLAT_OT_match_scene(RigOperator):
    """Give the scene the capture's frame range and rate, and the Standard view transform, which keeps its colors"""

    bl_idname = "pointsplat.match_scene"
    bl_label = "Match Scene to Capture"
    section = "Capture"
    edits_rig = False

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> None:
        scene, settings = context.scene, rig.pointsplat
        scene.frame_start, scene.frame_end = (frame + settings.frame_offset for frame in settings.span)
        scene.render.fps = max(1, round(settings.fps))
        scene.render.fps_base = scene.render.fps / settings.fps
        scene.view_settings.view_transform = "Standard"


CLASSES = (
    POINTSPLAT_OT_import_capture,
    POINTSPLAT_OT_load_sample,
    POINTSPLAT_OT_import_take,
    POINTSPLAT_OT_drop,
    POINTSPLAT_FH_drop,
    POINTSPLAT_OT_reload_capture,
    POINTSPLAT_OT_look_through,
    POINTSPLAT_OT_reset_camera,
    POINTSPLAT_OT_match_scene,
)
