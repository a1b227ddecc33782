import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import pytest
import safetensors.torch
import torch

from pointsplat.errors import PointSplatError
from pointsplat.evaluation.perceptual import STAGES, Perceptual
from pointsplat.network.model import Model, ModelConfig, load_model
from pointsplat.network.tightener import TightenerConfig
from pointsplat.network.transformer import TransformerConfig
from pointsplat.training.loop import Pace, Plan, Trainer
from pointsplat.training.muon import Muon
from pointsplat.training.painting import Painting
from pointsplat.training.samples import Sources
from pointsplat.training.scenes import pack_avatars
from pointsplat.training.tightening import Tightening

CPU = torch.device("cpu")
SMALL = ModelConfig(TightenerConfig((16, 16), (16, 16), pixel_blocks=1), TransformerConfig(32, 1, 1, image_tokens=64))


class Remembered(Sources):
    """Scenes are slow to make, and a seed decides each."""

    __getitem__ = cache(Sources.__getitem__)


@pytest.fixture(scope="module")
def pack(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("avatars")
    for file in sorted((shared / "avatars").glob("*.glb"))[:3]:
        (folder / file.name).write_bytes(file.read_bytes())
    pack_avatars(folder, folder / "pack.npz", bodies=0)
    return folder / "pack.npz"


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    """Random weights in VGG-16's layout, so that nothing is downloaded."""
    torch.manual_seed(0)
    weights, inputs = {}, 3
    for numbers, width in zip(STAGES[:3], (64, 128, 256), strict=True):
        for number in numbers:
            layer = torch.nn.Conv2d(inputs, inputs := width, 3)
            weights |= {f"features.{number}.{name}": tensor for name, tensor in layer.state_dict().items()}
    safetensors.torch.save_file(weights, path := tmp_path_factory.mktemp("vgg") / "vgg.safetensors")
    return path


def tightening(folder, steps):
    torch.manual_seed(0)
    model = Model(SMALL)
    lesson = Tightening(model, CPU)
    lesson.crops, lesson.pace = 2, Pace(1, 1, 2)
    return Trainer(model, lesson, Plan(steps=steps, rate=0.03), folder)


@pytest.mark.long
def test_a_stopped_run_resumes_exactly(pack, tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    whole = tightening(tmp_path / "whole", 6)
    whole.run(Remembered(pack), print)
    with pytest.raises(KeyboardInterrupt):
        tightening(tmp_path / "parts", 6).run(Remembered(pack), stop)
    resumed = tightening(tmp_path / "parts", 6)
    assert resumed.progress.step == 4
    resumed.run(Remembered(pack), print)
    assert whole.model.tightener.fine.head.weight.any()
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)
    assert {"losses.csv", "losses.png", "step-0000006.jpg"} <= {file.name for file in (tmp_path / "parts").iterdir()}


def test_a_new_run_leaves_other_weights_alone(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"precious")
    with pytest.raises(PointSplatError, match="choose a new folder"):
        tightening(tmp_path, 1)


@pytest.mark.long
def test_the_tightener_learns(pack, tmp_path):
    trainer = tightening(tmp_path, 40)
    batch = trainer.lesson.prepare([Remembered(pack)[0]])[0]
    first, *_, last = (trainer.step(batch) for _ in range(40))
    assert last["coarse"] < 0.7 * first["coarse"]
    assert last["fine"] < 0.7 * first["fine"]


@pytest.mark.long
def test_checkpointing_leaves_the_gradients_alone(small_sample, vgg):
    model = load_model()
    lesson = Painting(model, CPU, Perceptual(1, vgg))
    (batch,) = lesson.prepare([replace(Sources(None, (small_sample,))[0], seed=3)])
    gradients = []
    for model.painter.transformer.checkpointing in (False, True):
        torch.manual_seed(0)
        gradients.append(torch.autograd.grad(sum(lesson.losses(batch).values()), list(model.painter.parameters())))
    assert all(gradient.any() for gradient in gradients[0])
    torch.testing.assert_close(*gradients)


def test_muon_takes_an_orthogonal_step_downhill():
    torch.manual_seed(0)
    matrices = [torch.zeros(shape, requires_grad=True) for shape in ((64, 16), (64, 16), (16, 48))]
    for matrix in matrices:
        matrix.grad = torch.randn_like(matrix) * torch.logspace(-1, 0, matrix.shape[1])
    Muon(matrices, lr=1.0, weight_decay=0.0).step()
    for matrix in matrices:
        left, _, right = torch.linalg.svd(matrix.grad, full_matrices=False)
        assert torch.linalg.matrix_norm(matrix.detach() + left @ right, 2) < 0.4


def pointsplat(*words):
    return subprocess.run([sys.executable, "-m", "pointsplat", *map(str, words)], capture_output=True, text=True)


def test_a_studio_fine_tunes_on_its_capture_and_scores_the_result(small_sample, vgg, tmp_path):
    trained = pointsplat("train", tmp_path, "--capture", small_sample, "--steps", 1, "--vgg", vgg, "--device", "cpu")
    assert trained.returncode == 0, trained.stderr
    before, after = load_model(), load_model(tmp_path / "model.safetensors")
    assert not torch.equal(before.painter.transformer.heads.weight, after.painter.transformer.heads.weight)
    torch.testing.assert_close(before.tightener.state_dict(), after.tightener.state_dict())

    camera = json.loads((small_sample / "transforms.json").read_text())["frames"][1]["camera_label"]
    options = "--quality", "draft", "--no-lpips", "--model", tmp_path / "model.safetensors"
    scored = pointsplat("evaluate", small_sample, "--hold-out", camera, "--sheet", tmp_path / "sheet.png", *options)
    scores = json.loads(scored.stdout)
    assert list(scores["cameras"]) == [camera]
    assert 23 < scores["psnr"] < 35
    assert (tmp_path / "sheet.png").stat().st_size > 10_000


def test_the_papers_checkpoint_is_not_fetched_before_its_terms_are_accepted(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = [sys.executable, "-m", "pointsplat", "reconstruct", sample, tmp_path / "take", "--model", "paper"]
    declined = subprocess.run(command, input="n\n", capture_output=True, text=True)
    assert declined.returncode == 1
    assert "Project Registration" in declined.stderr
    assert "Aborted" in declined.stderr
