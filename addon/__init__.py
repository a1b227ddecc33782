"""PointSplat for Blender. Enabling it loads neither numpy nor ZeroMQ: the operators import those on first use."""

import bpy

from . import backend, operators, panel, preferences, rig, tasks

register_classes, unregister_classes = bpy.utils.register_classes_factory(
    (preferences.Preferences, *rig.CLASSES, *operators.CLASSES, panel.POINTSPLAT_PT_main)
)


def register() -> None:
    register_classes()
    bpy.types.Object.pointsplat = bpy.props.PointerProperty(type=rig.RigSettings)
    bpy.types.Camera.pointsplat = bpy.props.PointerProperty(type=rig.CameraSettings)
    bpy.types.NodeTree.pointsplat = bpy.props.PointerProperty(type=rig.TakeSettings)
    bpy.types.TOPBAR_MT_file_import.append(panel.draw_import_menu)
    bpy.app.handlers.load_pre.append(tasks.stop)


def unregister() -> None:
    tasks.stop()
    backend.stop()
    bpy.app.handlers.load_pre.remove(tasks.stop)
    bpy.types.TOPBAR_MT_file_import.remove(panel.draw_import_menu)
    del bpy.types.NodeTree.pointsplat
    del bpy.types.Camera.pointsplat
    del bpy.types.Object.pointsplat
    unregister_classes()
