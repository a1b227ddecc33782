"""A differentiable splat renderer that blends as Blender does."""

from pointsplat.render.colour import over, to_linear, to_srgb
from pointsplat.render.engines import engine_report, render

__all__ = ["engine_report", "over", "render", "to_linear", "to_srgb"]
