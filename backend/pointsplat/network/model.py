"""Both learned stages, and their safetensors file."""

import hashlib
from pathlib import Path

import msgspec
import safetensors
import safetensors.torch
from torch import nn

from pointsplat.errors import PointSplatError
from pointsplat.network.painter import Painter
from pointsplat.network.tightener import Tightener, TightenerConfig
from pointsplat.network.transformer import TransformerConfig
from pointsplat.splats.atomic import write_atomically

PACKAGE = Path(__file__).parents[1]
METHOD = b"4"  # raise it when the same weights would give other frames, so that no take mixes the two
# The wheel holds the folder that a checkout keeps at its top.
SHIPPED = (PACKAGE if (PACKAGE / "models").is_dir() else PACKAGE.parents[1]) / "models" / "pointsplat.safetensors"


class ModelConfig(msgspec.Struct, frozen=True):
    tightener: TightenerConfig = TightenerConfig()
    transformer: TransformerConfig = TransformerConfig()


class Model(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.tightener = Tightener(config.tightener)
        self.painter = Painter(config.transformer)

    def adopt_tightener(self, donor: "Model") -> None:
        self.config, self.tightener = ModelConfig(donor.config.tightener, self.config.transformer), donor.tightener


def new_model(config: Path) -> Model:
    """Untrained, from a JSON file that holds any part of a `ModelConfig`."""
    try:
        return Model(msgspec.json.decode(config.read_bytes(), type=ModelConfig))
    except (OSError, msgspec.MsgspecError) as error:
        raise PointSplatError(f"{config} is not a model config: {error}.") from error


def save_model(model: Model, path: Path) -> None:
    weights = {name: tensor.half().cpu() for name, tensor in model.state_dict().items()}
    with write_atomically(path) as file:
        file.write(safetensors.torch.save(weights, {"config": msgspec.json.encode(model.config).decode()}))


def load_model(path: Path = SHIPPED) -> Model:
    try:
        with safetensors.safe_open(path, "pt") as file:
            model = Model(msgspec.json.decode((file.metadata() or {})["config"], type=ModelConfig))
        model.load_state_dict(safetensors.torch.load_file(path))
    except FileNotFoundError:
        raise PointSplatError(f"The model {path} does not exist.") from None
    except (OSError, KeyError, RuntimeError, msgspec.MsgspecError, safetensors.SafetensorError) as error:
        raise PointSplatError(f"{path} is not a model that `pointsplat train` wrote.") from error
    return model


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(METHOD)).hexdigest()[:12]
