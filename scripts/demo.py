"""Installs the extension into a clean Blender, and has it make the demo shot."""

import shutil
import tempfile
from pathlib import Path

from clean_blender import CleanBlender
from package import ROOT

FOLDER = ROOT / "build" / "demo"


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as home:
        shot = (ROOT / "scripts" / "demo_shot.py").read_text("utf-8")
        CleanBlender.with_extension(Path(home)).run(f"{shot}\nmake_shot(Path({str(FOLDER)!r}))")
    print(f"Wrote {FOLDER / 'demo.blend'} and {FOLDER / 'demo.png'}")


if __name__ == "__main__":
    main()
