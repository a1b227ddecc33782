"""CUDA graphs, for work whose kernels take Python longer to issue than the GPU to run."""

import logging
from collections.abc import Callable, Hashable
from dataclasses import is_dataclass
from typing import Any

import torch
from torch import Tensor

MOST_RECORDINGS = 40
HEADROOM, SPARE_ROWS = 1.12, 64  # of a table's slot, as the next frame's may be longer

type Tree = Any  # tensors and plain values, in dataclasses, lists, tuples and dicts

# Graphs never run at once, so each device's share one pool of memory, which its last graph hands on.
# That also keeps alive the workspace that cuBLAS lends them all.
_last_recorded: dict[torch.device, tuple[torch.cuda.Stream, torch.cuda.CUDAGraph]] = {}
_recordings: dict[Hashable, "_Recording | None"] = {}  # the one last used is last
_unrecordable: set[Hashable] = set()


def replayed[Result](function: Callable[..., Result], *tables: Tree, **others: Tree) -> Result:
    """As `function(*tables, **others)`, but from a graph when inferring on CUDA.

    The result has a row for each of the first table's, and rows of zeros at the tables' ends must not change those.
    The function must not wait for the GPU, upload to it, or call a `Kernel`.
    """
    if not torch.is_inference_mode_enabled() or not _records_on((first := _tensors(tables)[0]).device):
        return function(*tables, **others)
    octave = len(first).bit_length()  # so that a small subject does not pay for a large one's rows
    key = function, octave, _kind(tables, first_axis=1), _kind(others, first_axis=0)
    known, recording = key in _recordings, _recordings.pop(key, None)
    if known and key not in _unrecordable and not (recording and recording.suits(tables)):
        try:
            recording = _Recording(function, tables, others, recording)
        except RuntimeError as error:  # as when memory is short: a graph cannot use what plain calls have cached
            logging.getLogger(__name__).warning("A step will run without a CUDA graph, and so more slowly: %s", error)
            recording = None
            _unrecordable.add(key)
    _recordings[key] = recording
    if len(_recordings) > MOST_RECORDINGS:
        del _recordings[next(iter(_recordings))]
    # The first call warms the libraries up, and there may never be a second.
    return recording.run(tables, others) if recording else function(*tables, **others)


def record(work: Callable[[], None], device: torch.device) -> torch.cuda.CUDAGraph:
    """Not `torch.cuda.graph`, which empties the allocator's cache first."""
    stream, last = _last_recorded.get(device) or (torch.cuda.Stream(device), None)
    with torch.cuda.stream(stream):
        with torch.inference_mode(False):  # the random generator's tensors are made here, and all graphs write to them
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(last.pool() if last else None, capture_error_mode="thread_local")
        try:
            work()
        finally:
            graph.capture_end()
    _last_recorded[device] = stream, graph
    return graph


def forget_graphs() -> None:
    """Lets go of their memory."""
    _recordings.clear()
    _last_recorded.clear()


class _Recording:
    def __init__(
        self, function: Callable[..., Tree], tables: Tree, others: Tree, outgrown: "_Recording | None"
    ) -> None:
        self._rows: list[int] = [int(HEADROOM * len(table)) + SPARE_ROWS for table in _tensors(tables)]
        if outgrown:
            self._rows = list(map(max, self._rows, outgrown._rows))
        rows = iter(self._rows)
        padded = _mapped(lambda table: table.new_zeros(next(rows), *table.shape[1:]), tables)
        copies = _mapped(Tensor.clone, others)
        self._slots = _tensors([padded, copies])

        def work() -> None:
            self._result = function(*padded, **copies)
            for slot in _tensors(padded):
                slot.zero_()

        self._graph = record(work, self._slots[0].device)

    def suits(self, tables: Tree) -> bool:
        return all(table.shape[0] <= rows for table, rows in zip(_tensors(tables), self._rows, strict=True))

    def run(self, tables: Tree, others: Tree) -> Tree:
        tensors = _tensors([tables, others])
        for slot, tensor in zip(self._slots, tensors, strict=True):
            slot[: tensor.shape[0]] = tensor
        self._graph.replay()
        return _mapped(lambda rows: rows[: len(tensors[0])].clone(), self._result)  # the next graph may write over it


def _records_on(device: torch.device) -> bool:
    return device.type == "cuda"


def _parts(tree: Tree) -> dict[Any, Tree]:
    """Empty for a tensor or a plain value."""
    if isinstance(tree, list | tuple):
        return dict(enumerate(tree))
    return tree if isinstance(tree, dict) else vars(tree) if is_dataclass(tree) else {}


def _tensors(tree: Tree) -> list[Tensor]:
    return [tree] if isinstance(tree, Tensor) else [t for part in _parts(tree).values() for t in _tensors(part)]


def _kind(tree: Tree, first_axis: int) -> Hashable:
    if isinstance(tree, Tensor):
        return tree.device, tree.dtype, tree.shape[first_axis:]
    return tuple((name, _kind(part, first_axis)) for name, part in _parts(tree).items()) or repr(tree)


def _mapped(change: Callable[[Tensor], Tensor], tree: Tree) -> Tree:
    if isinstance(tree, Tensor):
        return change(tree)
    parts = {name: _mapped(change, part) for name, part in _parts(tree).items()}
    if isinstance(tree, list | tuple):
        return type(tree)(parts.values())
    return type(tree)(**parts) if parts else tree
