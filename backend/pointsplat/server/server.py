"""Puts the backend's threads together."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty
from threading import Event

import zmq

from pointsplat.link.messages import Welcome
from pointsplat.pipeline import Pipeline
from pointsplat.server.dispatcher import Dispatcher
from pointsplat.server.listener import listen
from pointsplat.server.worker import Worker

_REPLIES = "inproc://replies"


class Server:
    """Decoding has a pool and the link a thread, so both overlap the pipeline, which keeps the main thread."""

    def __init__(self, pipeline: Pipeline) -> None:
        context = zmq.Context()
        clients, self.key = listen(context)
        from_worker, to_dispatcher = context.socket(zmq.PULL), context.socket(zmq.PUSH)
        from_worker.bind(_REPLIES)
        to_dispatcher.connect(_REPLIES)
        decoder = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "decode")
        self._dispatcher = Dispatcher(clients, from_worker, decoder, Welcome(pipeline.model_id, str(pipeline.device)))
        self._worker = Worker(pipeline, to_dispatcher)

    def run(self) -> None:
        """Serves until the process is interrupted."""
        stop = Event()
        with ThreadPoolExecutor(1, "dispatch") as thread:
            dispatching = thread.submit(self._dispatcher.run, stop)
            try:
                while not dispatching.done():
                    with suppress(Empty):  # Windows delivers Ctrl+C only between waits
                        self._worker.work(self._dispatcher.tasks.get(timeout=0.5))
            finally:
                stop.set()
        dispatching.result()  # raises whatever ended that thread
