"""Runs one long task at a time: to its end for a script, or in steps from a timer for the UI."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import bpy

from pointsplat.errors import PointSplatError

INTERVAL = 0.005  # seconds between steps
_STEP_SECONDS = 0.005


@dataclass(frozen=True)
class Status:
    text: str
    fraction: float = 0.0
    seconds_left: float | None = None


# A task yields between short steps, and cleans up when it is closed. Undo frees every Blender data-block,
# so it holds none across a yield.
type Task = Generator[Status, None, Any]

_task: Task | None = None
status: Status | None = None  # None while idle

# What there is to tell of the last action, and the panel that tells it.
section = ""
error = ""
outcome = ""
notices: list[str] = []  # what it assumed, or did that the artist did not ask for
needs_models = ""  # the operator that failed for want of the matting models


def forget() -> None:
    global error, outcome, needs_models
    error = outcome = needs_models = ""
    notices.clear()


def errand(function: Callable[..., object], *arguments: object, **options: Any) -> Task:  # noqa: ANN401
    """Calls the function in a child process, and returns its result."""
    from pointsplat.link.errand import Errand

    child = Errand(function, *arguments, **options)
    try:
        while not child.done:
            yield Status(child.status, child.progress, child.seconds_left)
            child.tick()
    finally:
        child.cancel()
    return child.result


def gather[Item](items: Iterable[Item], meanwhile: Status) -> Generator[Status, None, list[Item]]:
    """As `list`, in short steps."""
    gathered, since = [], time.monotonic()
    for item in items:
        gathered.append(item)
        if time.monotonic() - since > _STEP_SECONDS:
            yield meanwhile
            since = time.monotonic()
    return gathered


def finish(task: Task) -> None:
    with closing(task):
        for _ in task:
            time.sleep(INTERVAL)


def start(task: Task) -> None:
    """The first step runs now, so that what is wrong from the outset fails the operator."""
    global _task, status
    status, _task = next(task, None), task
    bpy.app.timers.register(_on_timer)


def step() -> None:
    global status, error
    previous, status = status, None
    try:
        status = next(_task, None) if _task else None
    except PointSplatError as failure:
        error = str(failure)
    if status != previous:
        redraw()


@bpy.app.handlers.persistent
def stop(*_handler_arguments: object) -> None:
    global _task, status
    if _task:
        _task.close()
    _task = status = None
    forget()
    if bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.unregister(_on_timer)
    redraw()


def _on_timer() -> float | None:
    if not bpy.app.is_job_running("RENDER"):  # the render thread reads the data that a step changes
        step()
    return INTERVAL if status else None


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI" or area.type == "PREFERENCES":
                    region.tag_redraw()
