"""What the backend holds of large footage, and what it does when memory runs out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from pointsplat.capture.camera import Camera
from pointsplat.capture.capture import open_capture
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.footage.decode import decode_shot
from pointsplat.footage.frame import Frame
from pointsplat.footage.motion import Neighbour
from pointsplat.link.messages import Finished, Reconstruct, Skipped
from pointsplat.pipeline import NO_GAUSSIANS, Pipeline
from pointsplat.quality import Quality
from pointsplat.server.held_frame import HeldFrame, decoded_bytes
from pointsplat.server.lookahead import Lookahead
from pointsplat.server.schedule import Schedule
from pointsplat.server.session import Session, Task
from pointsplat.server.worker import Worker

CAMERA = Camera("wide", 1920, 1080, 1000.0, 1000.0, 960.0, 540.0, np.eye(4))


def shot_of_disc(x, radius):
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (54, 96, 3), np.uint8), (1920, 1080))
    mask = cv2.circle(np.zeros((1080, 1920), np.uint8), (x, 500), radius, 255, -1)
    return Shot(CAMERA, 0, *(ImageFile("", cv2.imencode(".bmp", pixels)[1].tobytes()) for pixels in (image, mask)))


def held(*shots):
    frame = HeldFrame(thumbnails=False)
    with ThreadPoolExecutor(1) as decoder:
        for shot in shots:
            frame.add(shot, decoded_bytes(shot), decoder)
    return frame


@pytest.mark.parametrize("radius", [60, 200])
def test_only_the_subjects_surroundings_are_held_and_the_pipeline_sees_the_same(radius):
    def prepared(before, middle, after):
        return Frame.of([middle], [Neighbour(-0.04, [before]), Neighbour(0.04, [after])], {}, 80_000)

    shots = [shot_of_disc(x, radius) for x in (690, 700, 710)]
    frame = held(*shots)
    assert max(frame.sizes) < decoded_bytes(shots[0]) / 6
    ours, whole = prepared(*frame.views(None)), prepared(*map(decode_shot, shots))
    np.testing.assert_array_equal(ours.views[0].image, whole.views[0].image)
    np.testing.assert_array_equal(ours.views[0].mask, whole.views[0].mask)
    np.testing.assert_array_equal(ours.flows["wide"].speeds, whole.flows["wide"].speeds)


def test_a_camera_with_a_mask_helps_to_find_those_that_lack_one():
    def find_masks(pictures):
        return {"bare": pictures[0].mask}

    masked = shot_of_disc(700, 60)
    first, second = held(masked, replace(masked, camera=replace(CAMERA, name="bare"), mask=None)).views(find_masks)
    assert second.subject_box(0) == first.subject_box(0) == (640, 440, 121, 121)


def gpu_shortage():
    raise torch.OutOfMemoryError("Tried to allocate 2.00 GiB")


@pytest.mark.parametrize("shortage", [gpu_shortage, lambda: np.empty(2**59, "u1"), lambda: torch.empty(2**59)])
def test_a_frame_that_runs_out_of_memory_is_tried_once_more(shortage):
    def complete(*_):
        return shortage() if failures.pop() else NO_GAUSSIANS

    worker = Worker(
        SimpleNamespace(device=torch.device("cpu"), complete=complete), Schedule(), Lookahead(0), lambda *_: None
    )
    task, failures = Task(Session(b"", ""), Reconstruct(7, Quality.HIGH), {7: held()}), [True, True, False, True]
    assert isinstance(worker.answer(task), Finished)
    answer = worker.answer(task)
    assert isinstance(answer, Skipped) and not failures
    assert answer.reason.startswith("Frame 7 ran out of memory on cpu: ") and "lower the quality" in answer.reason


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_full_cuda_card_costs_only_the_frames_that_do_not_fit(sample):
    capture, worker = open_capture(sample), Worker(Pipeline("cuda"), Schedule(), Lookahead(0), lambda *_: None)
    frame = held(*(capture.read_shot(camera, 0) for camera in capture.cameras_at(0)))
    task, total = Task(Session(b"", ""), Reconstruct(0, Quality.STANDARD), {0: frame}), torch.cuda.mem_get_info()[1]
    answers = []
    try:
        for limit in 1e8, 2e8, 4e8, 6e8, 2e9:
            torch.cuda.empty_cache()
            torch.cuda.set_per_process_memory_fraction(limit / total)
            answers.append(worker.answer(task))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert isinstance(answers[0], Skipped) and isinstance(answers[-1], Finished)
    assert all("ran out of memory on cuda" in answer.reason for answer in answers if isinstance(answer, Skipped))
