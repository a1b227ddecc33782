"""The buttons of the Take section. Each works on the active actor, or on that of the active rig."""

from pathlib import Path

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ImportHelper
from mathutils import Matrix, Vector

from pointsplat.errors import PointSplatError

from .. import tasks
from ..capture.rig import active_actor
from ..objects import select_only
from ..reporting import TaskOperator, reporting
from .controls import has_controls, player_node, set_controls
from .crops import add_volume
from .curves import key_remap, keys
from .follower import add_follower


class _OnActor(bpy.types.Operator):
    bl_options = {"UNDO"}
    edits = "controls"  # or the "take" tree, which duplicates share, or "nothing"

    def act(self, context: bpy.types.Context, actor: bpy.types.Object) -> bpy.types.Object | None:
        """Returns an object to select, if it has added one."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        actor = active_actor(context)
        if not actor:
            obstacle = "Select an actor"
        elif cls.edits == "take" and not player_node(actor).id_data.is_editable:
            obstacle = "The take is linked: do this in the file that it comes from"
        elif cls.edits == "controls" and not actor.is_editable:
            obstacle = "The actor is linked: make a library override"
        elif cls.edits == "controls" and not has_controls(actor):
            obstacle = "Upgrade the actor first"
        else:
            return True
        cls.poll_message_set(obstacle)
        return False

    def execute(self, context: bpy.types.Context) -> set[str]:
        with reporting(self):
            if added := self.act(context, active_actor(context)):
                select_only(context, added)
            return {"FINISHED"}
        return {"CANCELLED"}


class _OnTake(_OnActor, TaskOperator):
    """Runs as a task, or in one go while another task is running, so that its button never has to wait."""

    edits = "take"

    def act(self, context: bpy.types.Context, _actor: bpy.types.Object) -> None:
        for _ in self.task(context):
            pass

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _OnActor.execute(self, context) if tasks.status else TaskOperator.execute(self, context)


class POINTSPLAT_OT_hold_frame(_OnActor):
    """Stand still in the pose of the current frame"""

    bl_idname = "pointsplat.hold_frame"
    bl_label = "Hold This Frame"

    def act(self, context: bpy.types.Context, actor: bpy.types.Object) -> None:
        from .shown import shown

        [now] = shown(context, [actor])
        if now.frame is None:
            raise PointSplatError(f"{actor.name} is hidden at frame {context.scene.frame_current}.")
        set_controls(actor, {"Hold": True, "Hold Frame": now.frame})


class POINTSPLAT_OT_add_remap(_OnActor):
    """Key Remap Frame to play as the actor does now, as a curve to shape in the Graph Editor"""

    bl_idname = "pointsplat.add_remap"
    bl_label = "Add Remap Curve"

    def act(self, context: bpy.types.Context, actor: bpy.types.Object) -> None:
        if not keys(actor, "Remap Frame"):
            key_remap(actor, context.scene)
        set_controls(actor, {"Remap": True, "Hold": False})


class POINTSPLAT_OT_add_volume(_OnActor):
    """Add a cube that cuts the actor for the whole take. Move, turn and scale it"""

    bl_idname = "pointsplat.add_volume"
    bl_label = "Add Volume"

    kind: EnumProperty(
        name="Kind",
        items=[("CROP", "Crop", "Keep only what is inside"), ("ERASE", "Erase", "Remove what is inside")],
    )

    def act(self, context: bpy.types.Context, actor: bpy.types.Object) -> bpy.types.Object:
        from .shown import upright_box

        box = upright_box(context, actor)
        if self.kind == "ERASE":  # small, and clear of the actor until it is moved
            box = Matrix.LocRotScale(box @ Vector((1, 0, 0)) + Vector((0.2, 0, 0)), None, (0.2, 0.2, 0.2))
        return add_volume(actor, f"{self.kind.title()} Volumes", box)


class POINTSPLAT_OT_add_follower(_OnActor):
    """Add an empty that stays at the actor's center, for cameras to track and props to go with"""

    bl_idname = "pointsplat.add_follower"
    bl_label = "Add Follower"

    def act(self, context: bpy.types.Context, actor: bpy.types.Object) -> bpy.types.Object:
        return add_follower(context, actor)


class POINTSPLAT_OT_freeze_frame(_OnActor):
    """Copy the current frame to a plain point cloud, which can be edited and needs no take"""

    bl_idname = "pointsplat.freeze_frame"
    bl_label = "Freeze Frame"
    edits = "nothing"

    def act(self, context: bpy.types.Context, actor: bpy.types.Object) -> bpy.types.Object:
        from .shown import freeze

        return freeze(context, actor)


class POINTSPLAT_OT_reload_take(_OnTake):
    """Look again at which frames the take has on disk"""

    bl_idname = "pointsplat.reload_take"
    bl_label = "Reload"

    def task(self, context: bpy.types.Context) -> tasks.Task:
        from .takes import reload_take

        return reload_take(active_actor(context))


class POINTSPLAT_OT_relink_take(ImportHelper, _OnTake):
    """Find a take that has moved: choose its folder or its take.json. All its actors follow"""

    bl_idname = "pointsplat.relink_take"
    bl_label = "Relink"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def task(self, context: bpy.types.Context) -> tasks.Task:
        from .takes import relink_take

        return relink_take(active_actor(context), Path(bpy.path.abspath(self.filepath)))


class POINTSPLAT_OT_upgrade_actor(_OnActor):
    """Give an actor from PointSplat 0.1 the timing, crop and look controls. It plays as before"""

    bl_idname = "pointsplat.upgrade_actor"
    bl_label = "Upgrade Actor"
    edits = "take"

    def act(self, _context: bpy.types.Context, actor: bpy.types.Object) -> None:
        from .takes import upgrade

        if not has_controls(actor):
            upgrade(actor)


class POINTSPLAT_OT_use_standard_view(bpy.types.Operator):
    """Give the scene the Standard view transform, under which the actor has exactly the colors of the photos"""

    bl_idname = "pointsplat.use_standard_view"
    bl_label = "Use Standard View"
    bl_options = {"UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        context.scene.view_settings.view_transform, context.scene.view_settings.look = "Standard", "None"
        return {"FINISHED"}


CLASSES = (
    POINTSPLAT_OT_hold_frame,
    POINTSPLAT_OT_add_remap,
    POINTSPLAT_OT_add_volume,
    POINTSPLAT_OT_add_follower,
    POINTSPLAT_OT_freeze_frame,
    POINTSPLAT_OT_reload_take,
    POINTSPLAT_OT_relink_take,
    POINTSPLAT_OT_upgrade_actor,
    POINTSPLAT_OT_use_standard_view,
)
