"""The `pointsplat` command: one module per subcommand, each importing what is heavy only when it runs."""

import os

from pointsplat.cli.doctor import doctor
from pointsplat.cli.evaluate import evaluate
from pointsplat.cli.reconstruct import reconstruct
from pointsplat.cli.root import app
from pointsplat.cli.serve import serve
from pointsplat.cli.train import train

__all__ = ["app"]

# OpenMP's idle threads spin by default, which is several times slower whenever Blender or anything else is busy.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

for command in (reconstruct, serve, evaluate, train, doctor):
    app.command()(command)
