"""The task that reconstructs a rig's frame range, and shows each frame as it arrives."""

import bpy

from pointsplat.capture.capture import open_capture
from pointsplat.link.job import Job
from pointsplat.splats.take import Take

from . import backend
from .importing import show_take
from .rig import take_folder
from .tasks import Status, Task


def reconstruct(rig: bpy.types.Object) -> Task:
    settings = rig.pointsplat
    capture = open_capture(settings.capture)
    frames = [frame for frame in capture.frames if settings.first <= frame <= settings.last]
    job = Job(capture, take_folder(rig), frames, settings.quality, backend.running())
    settings.take = str(job.take_path)  # so that the next range joins this take, wherever the .blend is saved
    return _follow(job, rig.session_uid)


def _follow(job: Job, rig_uid: int) -> Task:
    shown = 0
    try:
        while not job.done:
            yield Status(job.status, job.progress)
            try:
                job.tick()
            finally:  # one tick can finish a frame and then fail on the next
                if job.take and len(job.finished) > shown:
                    shown = len(job.finished)
                    _show(job.take, rig_uid)
    finally:
        job.cancel()


def _show(take: Take, rig_uid: int) -> None:
    """The rig may have been deleted or undone since the job began. The take is still worth finishing."""
    for rig in [obj for obj in bpy.data.objects if obj.session_uid == rig_uid and obj.users_scene]:
        show_take(rig, take)
