"""Choosing PyTorch, and following its download."""

import re
from pathlib import Path

import pytest

from pointsplat.device import choose_device, gpu_report
from pointsplat.install.builds import ON_PYPI, Gpu, choose_build
from pointsplat.install.downloads import download_progress


@pytest.mark.parametrize(
    ("gpu", "toolkits", "build"),
    [
        (None, [13], "cpu"),
        (Gpu(8.9, 581, "RTX 4090"), [], "cu132"),
        (Gpu(8.9, 581, "RTX 4090"), [12], "cu126"),
        (Gpu(8.9, 581, "RTX 4090"), [12, 13], "cu132"),
        (Gpu(8.6, 550, "RTX 3060"), [13], "cu126"),
        (Gpu(12.0, 572, "RTX 5080"), [], "cu128"),
        (Gpu(12.0, 581, "RTX 5080"), [12], "cu128"),
        (Gpu(6.1, 581, "GTX 1080"), [13], "cu126"),
        (Gpu(8.6, 516, "RTX 3060"), [], "cpu"),
        (Gpu(3.5, 581, "GTX 780"), [], "cpu"),
    ],
)
def test_the_build_suits_the_card_the_driver_and_then_the_toolkit(gpu, toolkits, build):
    assert choose_build(gpu, toolkits).name == build


def test_the_build_on_pypi_is_the_locked_one():
    lock = (Path(__file__).parents[2] / "requirements.lock").read_text("utf-8")
    major, minor = re.search(r"(?m)^cuda-toolkit==(\d+)\.(\d+)", lock).groups()
    assert ON_PYPI["linux"].name == f"cu{major}{minor}"


def test_progress_moves_within_a_large_download(tmp_path):
    output = "Downloading torch (2.0GiB)\nDownloading scipy (32.0MiB)\n"
    assert download_progress(output, tmp_path) == (0, 2**31 + 2**25)
    (tmp_path / ".tmpA" / "torch").mkdir(parents=True)
    (tmp_path / ".tmpA" / "torch" / "library").write_bytes(bytes(1000))
    output += " Downloaded scipy\n"
    assert download_progress(output, tmp_path)[0] == 2**25 + 500
    assert download_progress(output + " Downloaded torch\n", tmp_path)[0] == 2**31 + 2**25


@pytest.mark.parametrize(
    ("driver_works", "capability", "device", "report"),
    [(True, (8, 9), "cuda", "Card"), (True, (6, 1), "cpu", "too old"), (False, (8, 9), "cpu", "driver")],
)
def test_auto_passes_over_a_card_that_pytorch_cannot_run_on(driver_works, capability, device, report, monkeypatch):
    answers = {
        "backends.cuda.is_built": True,
        "backends.mps.is_available": False,
        "cuda.device_count": 1,
        "cuda.is_available": driver_works,
        "cuda.get_device_capability": capability,
        "cuda.get_device_name": "Card",
        "cuda.get_arch_list": ["sm_75", "sm_120", "compute_120"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(f"torch.{name}", lambda answer=answer: answer)
    assert choose_device().type == device and report in gpu_report()
