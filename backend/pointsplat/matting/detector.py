"""Finds people and their props with DETR (Carion et al., 2020)."""

import re
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from pointsplat.device import mixed_precision
from pointsplat.matting.cutout import Box, Kind
from pointsplat.matting.pretrained import load, network_input

PIXELS = 200_000
CONFIDENCE = 0.7
SAME_THING = 0.7  # the IoU of two boxes
LABELS = {  # COCO's
    Kind.ACTOR: "person, dog, cat, horse",
    Kind.THROWN: "sports ball, frisbee",
    Kind.PROP: "chair, bench, couch, bicycle, motorcycle, skateboard, surfboard, snowboard, skis, backpack, handbag, "
    "suitcase, umbrella, baseball bat, baseball glove, tennis racket, bottle, cup, book, laptop, teddy bear",
}
# The release names its ResNet's weights as timm does. These are the names in transformers, so timm is not needed.
RENAMES = (
    (r"model\.(conv|bn)1", r"model.embedder.embedder.\1"),
    (r"layer(\d)\.", lambda match: f"encoder.stages.{int(match[1]) - 1}.layers."),
    (r"\.(conv|bn)(\d)", lambda match: f".layer.{int(match[2]) - 1}.{match[1]}"),
    (r"downsample\.0", "shortcut.conv"),
    (r"downsample\.1", "shortcut.bn"),
    (r"\.conv\.", ".convolution."),
    (r"\.bn\.", ".normalization."),
)


class Detector:
    def __init__(self, folder: Path, device: torch.device) -> None:
        from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

        resnet = ResNetConfig.from_dict({"out_features": ["stage4"]})
        config = DetrConfig.from_pretrained(folder, backbone=None, backbone_config=resnet)
        weights = {_renamed(name): value for name, value in load_file(folder / "model.safetensors").items()}
        self.network = load(DetrForObjectDetection, config, weights, device).to(memory_format=torch.channels_last)
        numbers = self.network.config.label2id
        self.labels = {kind: [numbers[name] for name in names.split(", ")] for kind, names in LABELS.items()}
        self.device = device

    def __call__(self, image: NDArray[np.uint8]) -> list[tuple[Kind, Box]]:
        """Props count only where they overlap an actor."""
        size = np.array(image.shape[1::-1])
        width, height = np.ceil(size * (PIXELS / size.prod()) ** 0.5).astype(int).tolist()
        with mixed_precision(self.device):
            found = self.network(network_input(image, width, height, self.device))
        chances = found.logits[0].float().softmax(1).cpu().numpy()
        centres, sizes = np.hsplit(found.pred_boxes[0].float().cpu().numpy(), 2)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1) * np.tile(size, 2)
        kept = {kind: _distinct(boxes, chances[:, labels].sum(1)) for kind, labels in self.labels.items()}
        kept[Kind.PROP] = [box for box in kept[Kind.PROP] if any(_iou(box, actor) for actor in kept[Kind.ACTOR])]
        return [(kind, box) for kind in kept for box in kept[kind]]


def _renamed(name: str) -> str:
    for old, new in RENAMES:
        name = re.sub(old, new, name)
    return name


def _distinct(boxes: NDArray[np.floating], chances: NDArray[np.floating]) -> list[Box]:
    kept: list[Box] = []
    for index in np.argsort(-chances):
        if chances[index] > CONFIDENCE and all(_iou(boxes[index], box) < SAME_THING for box in kept):
            kept.append(boxes[index])
    return kept


def _iou(a: Box, b: Box) -> float:
    common = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return float(common / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - common))
