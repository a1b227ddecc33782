"""The pipeline in a process of its own. A GPU is only as fast as the thread that feeds it, and the server's other
threads would hold that one up."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pointsplat.capture.camera import Matrix
from pointsplat.footage.view import View
from pointsplat.pipeline import OnProgress, Pipeline
from pointsplat.preparation import Prepared
from pointsplat.quality import Quality
from pointsplat.server.deputy import Deputy, DeputyLost
from pointsplat.server.shortage import free_memory
from pointsplat.splats.constants import Constants
from pointsplat.splats.gaussians import Gaussians

type Setup = tuple[str, Path | None]  # a device's name and a model


class RemotePipeline:
    """As `Pipeline`. Several threads may call it: their frames travel while another computes."""

    def __init__(self, deputy: Deputy, device: str, model: Path | None) -> None:
        self._deputy, self._setup = deputy, (device, model)
        self.device: torch.device = self._call(partial(_attribute, self._setup, "device"))
        self.model_id: str = self._call(partial(_attribute, self._setup, "model_id"))

    def constants(
        self, views: Sequence[View], report: OnProgress, stage: Matrix | None
    ) -> tuple[Constants, Gaussians[np.ndarray]]:
        return self._call(partial(_run, self._setup, Pipeline.constants, views, stage=stage), report)

    def complete(
        self,
        frame: Prepared | Callable[[], Prepared],
        quality: Quality,
        report: OnProgress,
        notify: Callable[[str], None],
        constants: Constants | None,
        stage: Matrix | None,
    ) -> Gaussians[np.ndarray]:
        work = partial(_run, self._setup, Pipeline.complete, frame, quality, constants=constants, stage=stage)
        return self._call(work, report, notify)

    def free_memory(self) -> None:
        self._call(partial(free_memory, self.device))

    def _call[Result](self, work: Callable[..., Result], *listeners: Callable[..., object]) -> Result:
        try:
            return self._deputy.call(work, *listeners)
        except DeputyLost as error:
            raise SystemExit("Error: The pipeline's process has ended.") from error


_pipeline = cache(Pipeline)


def _attribute(setup: Setup, name: str) -> Any:  # noqa: ANN401
    return getattr(_pipeline(*setup), name)


def _run[Result](setup: Setup, method: Callable[..., Result], *arguments: object, **keywords: object) -> Result:
    return method(_pipeline(*setup), *arguments, **keywords)
