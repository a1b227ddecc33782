from pathlib import Path

import pytest

from pointsplat.training.scenes import load_avatars, pack_avatars
from pointsplat.training.scenes.packing import SAMPLE_AVATAR


@pytest.fixture(scope="session")
def avatar_folder():
    folder = Path(__file__).resolve().parents[3] / "shared" / "avatars"
    if not folder.is_dir():
        pytest.skip("needs the VALID avatars in ../shared/avatars")
    return folder


@pytest.fixture(scope="session")
def pack(avatar_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("avatars")
    for name in ("Asian_M_2_Default", "Black_M_1_Casual", SAMPLE_AVATAR, "White_F_3_Casual"):
        (folder / f"{name}.glb").write_bytes((avatar_folder / f"{name}.glb").read_bytes())
    pack_avatars(folder, folder / "pack.npz", bodies=0)
    return folder / "pack.npz"


@pytest.fixture(scope="session")
def avatars(pack):
    return load_avatars(pack)
