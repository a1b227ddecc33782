"""Puts the backend's threads together."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import psutil
import zmq

from pointsplat.link.messages import TASKS_IN_FLIGHT, Reply, Welcome, encode
from pointsplat.pipeline import Pipeline
from pointsplat.server.deputy import Deputy, deputies_for_cores
from pointsplat.server.dispatcher import Dispatcher
from pointsplat.server.listener import Listener
from pointsplat.server.lookahead import Lookahead
from pointsplat.server.remote_pipeline import RemotePipeline
from pointsplat.server.schedule import Schedule
from pointsplat.server.worker import Worker

_REPLIES = "inproc://replies"
_MEMORY_SHARE = 0.6  # of the machine's, that footage may take up by default


def open_pipeline(device: str, model: Path | None, deputy: Deputy | None) -> Pipeline | RemotePipeline:
    """The deputy is let go unless it finds a CUDA card."""
    if deputy:
        if (remote := RemotePipeline(deputy, device, model)).device.type == "cuda":
            return remote
        deputy.process.kill()
    return Pipeline(device, model)


def serve(pipeline: Pipeline | RemotePipeline, listener: Listener, memory: float | None = None) -> None:
    """Serves until the process is interrupted.

    Decoding, preparing and the link have their own threads, so all overlap the pipeline.
    """
    context, schedule, stop = listener.socket.context, Schedule(), Event()
    from_worker, to_dispatcher = context.socket(zmq.PULL), context.socket(zmq.PUSH)
    from_worker.bind(_REPLIES)
    to_dispatcher.connect(_REPLIES)
    decoder = ThreadPoolExecutor(min(os.cpu_count() or 1, 16), "decode")
    lookahead = Lookahead(deputies_for_cores() if isinstance(pipeline, RemotePipeline) else 0)
    memory = memory or _MEMORY_SHARE * psutil.virtual_memory().total
    welcome = Welcome(pipeline.model_id, str(pipeline.device), TASKS_IN_FLIGHT + lookahead.depth - 1, memory)
    dispatcher = Dispatcher(listener, schedule, decoder, welcome)

    def send(client: bytes, reply: Reply) -> None:
        to_dispatcher.send_multipart([client, encode(reply)], copy=False)

    worker = Worker(pipeline, schedule, lookahead, send)
    with ThreadPoolExecutor(1, "dispatch") as thread:
        dispatching = thread.submit(dispatcher.run, from_worker, stop)
        try:
            while not dispatching.done():
                _work_once(schedule, worker)
        finally:
            stop.set()
    dispatching.result()  # raises whatever ended that thread


def _work_once(schedule: Schedule, worker: Worker) -> None:
    if task := schedule.next(timeout=0.5):  # Windows delivers Ctrl+C only between waits
        start = time.monotonic()
        answer = worker.answer(task)
        schedule.finish(task, time.monotonic() - start)  # first, as the client sends its next task on the answer
        if answer:
            worker.send(task.session.client, answer)
