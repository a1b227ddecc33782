"""The add-on's preferences: where its backend runs."""

import bpy
from bpy.props import EnumProperty, StringProperty

from .environment import installed_python
from .panel import draw_status

DEVICES = [
    ("auto", "Automatic", "The fastest that this machine has"),
    ("cuda", "CUDA", "An NVIDIA GPU"),
    ("mps", "Metal", "An Apple GPU"),
    ("cpu", "CPU", "Leave the GPU to Blender"),
]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    backend_python: StringProperty(
        name="Existing Python",
        description="A Python program that has this version of pointsplat installed. "
        "Leave it empty to use the backend that the add-on installs",
        subtype="FILE_PATH",
    )
    device: EnumProperty(name="Device", description="What reconstructs the frames", items=DEVICES)

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "backend_python")
        self.layout.prop(self, "device")
        label = "Reinstall Backend" if installed_python() else "Install Backend"
        self.layout.operator("pointsplat.install_backend", text=label, icon="IMPORT")
        draw_status(self.layout)
