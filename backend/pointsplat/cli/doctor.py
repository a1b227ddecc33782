"""`pointsplat doctor`."""

import platform

import typer

from pointsplat.cli.options import Device, Model

_PACKAGES = ("pointsplat", "torch", "numba", "numpy", "opencv-python-headless", "pyzmq", "gsplat")


def doctor(device: Device = "auto", model: Model = None) -> None:
    """Show versions, the device and the render engine."""
    from importlib.metadata import distributions

    # Versions come first, as they are most wanted when the imports below fail.
    _show("system", platform.platform())
    _show("python", platform.python_version())
    for package in _PACKAGES:
        _show(package, next((found.version for found in distributions(name=package)), "not installed"))

    from pointsplat.pipeline import Pipeline
    from pointsplat.render import engine_report

    pipeline = Pipeline(device, str(model) if model else None)
    _show("device", str(pipeline.device))
    _show("model", pipeline.model_id)
    _show("render engine", engine_report(pipeline.device))


def _show(name: str, value: str) -> None:
    typer.echo(f"{name:<24}{value}")
