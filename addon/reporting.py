"""How operators run their tasks, and tell how they ended."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.props import BoolProperty

from pointsplat.errors import PointSplatError

from . import tasks

_MODAL_INTERVAL = 0.2  # seconds

_timers: list[bpy.types.Timer] = []  # they wake `modal`, so that the end is reported without a mouse move


@contextmanager
def reporting(operator: bpy.types.Operator) -> Iterator[None]:
    """A user's error becomes a report, which Blender raises in a script, and a sentence in the operator's `section`."""
    if idle := tasks.status is None:  # a running task keeps the panel
        tasks.forget()
        tasks.section = getattr(operator, "section", "Take")
    try:
        yield
    except PointSplatError as error:
        tasks.error = str(error) if idle else tasks.error
        operator.report({"ERROR"}, str(error))


def stop() -> None:
    """Blender drops the running operators of a disabled add-on without cancelling them."""
    while _timers:
        bpy.context.window_manager.event_timer_remove(_timers.pop())


class TaskOperator(bpy.types.Operator):
    """Blocks when a script calls it. From a button, the task runs on a timer and this only listens for Esc."""

    _timer = None

    def task(self, context: bpy.types.Context) -> tasks.Task:
        raise NotImplementedError

    def cautions(self, context: bpy.types.Context) -> list[str]:
        """What the artist should know once the task has ended, besides its notices."""
        return []

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("PointSplat is busy")
        return tasks.status is None

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return self.execute(context)

    def execute(self, context: bpy.types.Context) -> set[str]:
        """A file browser ends here too, and another task may have begun while it was open."""
        with reporting(self):
            if tasks.status:
                raise PointSplatError("PointSplat is busy: wait, or press Esc.")
            if not self.options.is_invoke:
                tasks.finish(self.task(context))
                return self._conclude(context)
            tasks.start(self.task(context))
            if not tasks.status:  # its first step was all of it
                return self._conclude(context)
            self._timer = context.window_manager.event_timer_add(_MODAL_INTERVAL, window=context.window)
            _timers.append(self._timer)
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        return {"CANCELLED"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        escaped = event.type == "ESC" and event.value == "PRESS"
        if tasks.status and not escaped:
            return {"PASS_THROUGH"}
        self.cancel(context)
        if tasks.status:
            tasks.stop()
            return {"FINISHED"}  # what is done stays, so there is something to undo
        return self._conclude(context) | {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender also calls this when the window or a file browser closes."""
        if self._timer:
            _timers.remove(self._timer)
            context.window_manager.event_timer_remove(self._timer)
        self._timer = None

    def _conclude(self, context: bpy.types.Context) -> set[str]:
        for sentence in (*tasks.notices, *self.cautions(context)):
            self.report({"WARNING"}, sentence)
        if tasks.error or tasks.outcome:
            self.report({"ERROR" if tasks.error else "INFO"}, tasks.error or tasks.outcome)
        return {"FINISHED"}


class MattingOperator(TaskOperator):
    """Its task may need masks to be computed. If the models for that are missing, the panel offers to fetch them."""

    download_models: BoolProperty(
        name="Download Models", description="Fetch the matting models, if they are needed", options={"SKIP_SAVE"}
    )

    def work(self, context: bpy.types.Context) -> tasks.Task:
        raise NotImplementedError

    def task(self, context: bpy.types.Context) -> tasks.Task:
        if self.download_models and not bpy.app.online_access:
            raise PointSplatError("To download the models, turn on Allow Online Access in Preferences > System.")
        return _offering_models(self.work(context), type(self).bl_idname)


def _offering_models(task: tasks.Task, operator: str) -> tasks.Task:
    from pointsplat.matting.download import OFFER, ModelsMissing

    try:
        yield from task
    except ModelsMissing:
        tasks.needs_models = operator
        raise PointSplatError(
            f"The footage has no masks, clean plates or green screen, so it needs the models {OFFER}: "
            "press Download Models, or in a script pass download_models=True."
        ) from None
