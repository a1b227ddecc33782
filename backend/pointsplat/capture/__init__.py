"""Cameras and their footage on disk. Light: Blender imports this."""
