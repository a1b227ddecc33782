from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """Real captures and other people's files, which are not part of the repository."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("needs the real captures in ../shared")
    return path


@pytest.fixture(scope="session")
def sample():
    """The bundled capture."""
    return ROOT / "sample"
