"""The `pointsplat` command: one module per subcommand, each importing what is heavy only when it runs."""

import os

from pointsplat.cli.doctor import doctor
from pointsplat.cli.evaluate import evaluate
from pointsplat.cli.export import export
from pointsplat.cli.inspect import inspect
from pointsplat.cli.reconstruct import reconstruct
from pointsplat.cli.root import app
from pointsplat.cli.serve import serve
from pointsplat.cli.train import train

__all__ = ["app"]

# OpenMP's idle threads spin by default, which is several times slower whenever Blender or anything else is busy.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # long enough to catch the next operator, which saves a sixth
# PyTorch keeps CPU kernels for 1,024 tensor shapes, in two caches. Every frame has new shapes, so they only grow.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
# Without huge pages, Linux spends up to a third of a large rig's frame on mapping fresh tensors.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# An operator that Metal lacks runs on the CPU rather than failing the frame.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")

for command in (reconstruct, inspect, export, serve, evaluate, train, doctor):
    app.command()(command)
