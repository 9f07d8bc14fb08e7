"""Recorded motion, in the form that the fits take."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sim.jit import Floats, Ints

Flags = NDArray[np.bool_]
PIECE_S = 2.0
MAX_SPAN_ROWS = 20_000


class Trajectory(NamedTuple):
    """Samples with no reset between them. Steps may be uneven, and angles wrapped or not."""

    time_s: Floats
    positions: Floats  # a column for each measured state; NaN where a reading is missing
    actions: Floats  # a column for each action. Row k answers sample k, and holds until the next


@dataclass(frozen=True)
class Motion:
    """Trajectories end to end, and the spans of them that are in use."""

    time_s: Floats
    positions: Floats
    actions: Floats
    spans: Ints  # rows of: first row, end row, first row of the trajectory
    tick_s: float
    count_sizes: Floats  # each encoder's step, or 0

    @classmethod
    def of(
        cls, trajectories: Sequence[Trajectory], tick_s: float, count_sizes: Floats | None = None
    ) -> Self:
        edges = np.cumsum([0, *(len(run.time_s) for run in trajectories)])
        spans = np.column_stack([edges[:-1], edges[1:], edges[:-1]])
        time_s = np.concatenate([run.time_s - run.time_s[0] for run in trajectories], dtype=float)
        positions, actions = (
            np.concatenate([np.reshape(run[i], (len(run.time_s), -1)) for run in trajectories])
            for i in (1, 2)
        )
        positions, actions = (np.ascontiguousarray(t, dtype=float) for t in (positions, actions))
        if count_sizes is None:
            count_sizes = np.array([count_size(axis) for axis in positions.T])
        return cls(time_s, positions, actions, spans, tick_s, count_sizes)

    def __len__(self) -> int:
        return int(np.sum(self.spans[:, 1] - self.spans[:, 0]))

    def slices(self) -> Iterator[slice]:
        return (slice(first, end) for first, end, _ in self.spans.tolist())

    @property
    def rows(self) -> Ints:
        return np.concatenate([np.arange(span.start, span.stop) for span in self.slices()])

    def using(self, spans: Ints | Sequence[Sequence[int]]) -> Self:
        return replace(self, spans=np.array(spans, dtype=np.int64).reshape(-1, 3))

    def cut(self, most_rows: int) -> Self:
        """The same rows, in spans of at most `most_rows`."""
        pieces = []
        for first, end, origin in self.spans.tolist():
            edges = np.linspace(first, end, math.ceil((end - first) / most_rows) + 1).astype(int)
            pieces += [(low, high, origin) for low, high in pairwise(edges)]
        return self.using(pieces)

    def joined(self) -> Self:
        """The same rows, with the spans that touch made one."""
        spans: list[list[int]] = []
        for first, end, origin in self.spans.tolist():
            if spans and spans[-1][1:] == [first, origin]:
                spans[-1][1] = end
            else:
                spans.append([first, end, origin])
        return self.using(spans)

    def ranges(self) -> Floats:
        """How far each position moves within each span."""
        blocks = [self.positions[span] for span in self.slices()]
        return np.nan_to_num([np.fmax.reduce(block) - np.fmin.reduce(block) for block in blocks])

    def without_rest(self) -> Self:
        """A rig at rest says nothing of its dynamics, and would pass for one without noise."""
        pieces = self.cut(max(20, round(0.5 / self.tick_s)))
        moving = np.any(pieces.ranges() > 1.5 * self.count_sizes, axis=1)
        return pieces.using(pieces.spans[moving]).joined().cut(MAX_SPAN_ROWS)

    def without_first(self, rows: int) -> Self:
        spans = self.spans.copy()
        spans[:, 0] = np.minimum(np.maximum(spans[:, 0], spans[:, 2] + rows), spans[:, 1] - 1)
        return self.using(spans)

    def sample(self, rows: int) -> Self:
        """About `rows` rows: half from the liveliest pieces, and half from all over."""
        if len(self) <= rows:
            return self
        pieces = self.cut(min(rows // 6, max(50, round(PIECE_S / self.tick_s))))
        count = max(2, rows * len(pieces.spans) // len(self))
        ranges = pieces.ranges()
        liveliness = np.sum(ranges / np.maximum(ranges.max(axis=0), 1e-12), axis=1)
        order = np.argsort(-liveliness, kind="stable")
        lively, others = order[: count // 2], np.sort(order[count // 2 :])
        spread = others[np.linspace(0, len(others) - 1, count - len(lively)).astype(int)]
        return pieces.using(pieces.spans[np.union1d(lively, spread)]).joined()


def count_size(readings: Floats) -> float:
    """The step of the encoder behind these readings, or 0 if they show none."""
    steps = np.abs(np.diff(readings[:200_000]))
    changes = np.abs(np.diff(steps))
    sizes = np.concatenate([steps, changes])
    sizes = sizes[sizes > 1e-4 * np.nanmean(steps)] if np.any(steps > 0) else sizes[:0]
    if len(sizes) < 10:
        return 0.0
    # Readings that were rounded for printing differ by far less than a count, so try a few.
    for size in np.quantile(sizes, [0.6, 0.4, 0.2, 0.05], method="lower"):
        counts = sizes[sizes < 20 * size] / size
        if np.mean(np.abs(counts - np.rint(counts)) < 0.1) > 0.9 and np.mean(counts < 0.5) < 0.05:
            return float(size)
    return 0.0


def stretches(good: Flags, breaks: Flags | None = None, least_rows: int = 2) -> list[slice]:
    """The runs of good rows. `breaks[k]` says that row k + 1 doesn't follow from row k."""
    cut = np.ones(len(good) + 1, dtype=bool)
    cut[1:-1] = good[1:] != good[:-1] if breaks is None else (good[1:] != good[:-1]) | breaks
    edges = pairwise(np.flatnonzero(cut).tolist())
    return [slice(first, end) for first, end in edges if good[first] and end - first >= least_rows]
