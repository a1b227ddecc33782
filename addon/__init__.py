"""PointSplat for Blender. Enabling it loads neither numpy nor ZeroMQ: the operators import those on first use.

Each folder is one section of the sidebar: backend, capture, check, reconstruct, and actor for Take.
"""

import bpy

from . import backend, cautions, exporting, preferences, reporting, tasks
from .actor import curves
from .actor import operators as actor_operators
from .actor import panels as actor_panels
from .backend import operators as backend_operators
from .backend.box import POINTSPLAT_PT_backend
from .capture import operators as capture_operators
from .capture import panels as capture_panels
from .capture import photos, rig, settings
from .check import operators as check_operators
from .check import panels as check_panels
from .reconstruct import operators as reconstruct_operators
from .reconstruct import panels as reconstruct_panels

register_classes, unregister_classes = bpy.utils.register_classes_factory(
    (
        preferences.Preferences,
        *settings.CLASSES,
        *backend_operators.CLASSES,
        *capture_operators.CLASSES,
        *check_operators.CLASSES,
        *reconstruct_operators.CLASSES,
        *actor_operators.CLASSES,
        *exporting.CLASSES,
        POINTSPLAT_PT_backend,
        *capture_panels.CLASSES,
        *check_panels.CLASSES,
        *reconstruct_panels.CLASSES,
        *actor_panels.CLASSES,
    )
)

HANDLERS = (
    (bpy.app.handlers.load_pre, tasks.stop),
    (bpy.app.handlers.load_post, rig.follow_takes),
    (bpy.app.handlers.blend_import_post, rig.follow_takes),
    (bpy.app.handlers.load_post, curves.refresh_all_curves),
    (bpy.app.handlers.save_pre, curves.refresh_all_curves),
    (bpy.app.handlers.depsgraph_update_post, curves.follow_keys),
    (bpy.app.handlers.frame_change_post, photos.follow_frame),
    (bpy.app.handlers.render_init, cautions.report_lost_frames),
)


def register() -> None:
    register_classes()
    bpy.types.Object.pointsplat = bpy.props.PointerProperty(type=settings.RigSettings)
    bpy.types.Object.pointsplat_start_frame = curves.START_FRAME
    bpy.types.Camera.pointsplat = bpy.props.PointerProperty(type=settings.CameraSettings)
    bpy.types.NodeTree.pointsplat = bpy.props.PointerProperty(type=settings.TakeSettings)
    bpy.types.TOPBAR_MT_file_import.append(capture_panels.draw_import_menu)
    bpy.types.TOPBAR_MT_file_export.append(exporting.draw_export_menu)
    for handlers, handler in HANDLERS:
        handlers.append(handler)


def unregister() -> None:
    tasks.stop()
    reporting.stop()
    backend.stop()
    backend_operators.stop()
    for handlers, handler in HANDLERS:
        handlers.remove(handler)
    bpy.types.TOPBAR_MT_file_import.remove(capture_panels.draw_import_menu)
    bpy.types.TOPBAR_MT_file_export.remove(exporting.draw_export_menu)
    del bpy.types.NodeTree.pointsplat
    del bpy.types.Camera.pointsplat
    del bpy.types.Object.pointsplat_start_frame
    del bpy.types.Object.pointsplat
    unregister_classes()
