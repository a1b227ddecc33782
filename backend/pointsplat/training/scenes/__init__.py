"""Seeded training scenes: dressed people, the views that a rig has of them, and their true shape."""

from pointsplat.training.scenes.avatars import Avatar, load_avatars
from pointsplat.training.scenes.distance import Distance
from pointsplat.training.scenes.packing import pack_avatars
from pointsplat.training.scenes.scene import Scene, generate_scene

__all__ = ["Avatar", "Distance", "Scene", "generate_scene", "load_avatars", "pack_avatars"]
