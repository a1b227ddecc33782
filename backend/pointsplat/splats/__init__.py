"""Gaussians, their files and the take folder. Light: Blender imports this."""
