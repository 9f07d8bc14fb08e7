"""How promptly the loop answers, in constant memory."""

import math
from bisect import bisect_left
from itertools import accumulate

BINS_AN_OCTAVE = 16
OCTAVES = 24  # up from 1 µs


class Timing:
    def __init__(self) -> None:
        self.missed = 0  # ticks of the board that got no answer
        self._counts = [0] * (BINS_AN_OCTAVE * OCTAVES)
        self._worst_s = 0.0

    def add(self, latency_s: float) -> None:
        if latency_s > self._worst_s:
            self._worst_s = latency_s
        index = int(BINS_AN_OCTAVE * math.log2(latency_s * 1e6 + 1.0))
        self._counts[index if index < len(self._counts) else -1] += 1

    def summary(self) -> dict[str, float]:
        """Latency is from a decoded sample until its answer has been sent."""
        totals = list(accumulate(self._counts))
        worst_us = self._worst_s * 1e6

        def quantile_us(share: float) -> float:
            index = bisect_left(totals, share * totals[-1])
            return round(min(2.0 ** ((index + 0.5) / BINS_AN_OCTAVE) - 1.0, worst_us), 1)

        return {
            "ticks": totals[-1],
            "missed": self.missed,
            "median_us": quantile_us(0.5),
            "p99_us": quantile_us(0.99),
            "max_us": round(worst_us, 1),
        }
