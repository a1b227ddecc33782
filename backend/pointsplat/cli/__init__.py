"""The `pointsplat` command: one module per subcommand, each importing what is heavy only when it runs."""

from pointsplat.cli.doctor import doctor
from pointsplat.cli.reconstruct import reconstruct
from pointsplat.cli.root import app
from pointsplat.cli.serve import serve
from pointsplat.cli.train import train

__all__ = ["app"]

for command in (reconstruct, serve, train, doctor):
    app.command()(command)
