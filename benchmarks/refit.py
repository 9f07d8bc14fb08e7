"""How right `swingup refit` is, and how honest its stated errors are, on simulated rigs.

python -m benchmarks.refit [--quick]
"""

import argparse
import math
from pathlib import Path

import numpy as np

from benchmarks.daemon_tools import workshop
from controller.daemon.run import run
from controller.policy.policy import Policy
from controller.refit.misfit import with_model_error
from controller.refit.physical import fit_rig
from controller.refit.pipeline import refit
from sim.serve import simulator
from tests.controller.refit.rigs import probe, system_of

LAG_S = 0.025
RECORDINGS = {  # the start, and the dither
    "Balancing alone": ("upright", 0.0),
    "Balancing, with `--dither 0.1`": ("upright", 0.1),
    "A swing-up, then balancing": (None, 0.0),
}


def rms(values) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def record(policy: Policy, folder: Path, seed: int, start: str | None, dither: float) -> list[Path]:
    options = {"start": start} if start else {}
    with simulator(policy.system.rig, lockstep=True, seed=seed, **options) as address:
        return run(policy, address, 30, folder, dither=dither, seed=seed, quiet=True).logs


def daemon_logs(seeds: int) -> None:
    print(
        f"| {seeds} logs of 30 s | Unstable pole: mean miss | RMS | Worst | Stated error "
        "| A and B: RMS miss, in stated errors | Delay |\n|---|---|---|---|---|---|---|"
    )
    with workshop("cartpole") as (folder, policy):
        truth = policy.system.linearised()
        true_rate = np.log(np.abs(np.linalg.eigvals(truth.A)).max()) / policy.system.tick_s
        for name, how in RECORDINGS.items():
            misses, rates, stated, delays = [], [], [], []
            for seed in range(seeds):
                report = refit(record(policy, folder, seed, *how)).report
                linear = report["linear"]
                found, errors = (
                    np.hstack([linear[f"A{key}"], linear[f"B{key}"]]) for key in ("", "_error")
                )
                # The column of x is exact, since nothing depends on x.
                misses.append((found - np.hstack([truth.A, truth.B]))[:, 1:] / errors[:, 1:])
                rates.append(linear["unstable_rate_per_s"] / true_rate - 1.0)
                stated.append(linear["unstable_rate_error_per_s"] / true_rate)
                delays.append(1e3 * report["delay_s"])
            print(
                f"| {name} | {np.mean(rates):+.1%} | {rms(rates):.1%} | {np.abs(rates).max():.1%} "
                f"| {np.mean(stated):.1%} | {rms(misses):.1f} "
                f"| {min(delays):.1f} to {max(delays):.1f} ms |",
                flush=True,
            )


def lagging_motors(seeds: int) -> None:
    print(
        f"\n| {seeds} probes of 20 s | Lag | Warned | Gain: worst miss | In errors of chance alone "
        "| In stated errors |\n|---|---|---|---|---|---|"
    )
    for preset in ("cartpole", "furuta"):
        system = system_of(preset)
        gain = system.model.parameters["gain"]
        for lag_s in (0.0, LAG_S):
            kept = math.exp(-system.tick_s / lag_s) if lag_s else 0.0
            runs = (probe(system, 20, seed, lag=kept) for seed in range(seeds))
            plain = [fit_rig(system.rig, [run]) for run in runs]
            stated = [with_model_error(fit) for fit in plain]
            worst = [
                max(abs(fit.values["gain"] - gain) / fit.errors["gain"] for fit in fits)
                for fits in (plain, stated)
            ]
            miss = max(abs(fit.values["gain"] / gain - 1.0) for fit in plain)
            print(
                f"| `{preset}` | {1e3 * lag_s:g} ms | {sum(fit.misfit for fit in stated)} "
                f"| {miss:.1%} | {worst[0]:.1f} | {worst[1]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    daemon_logs(2 if quick else 20)
    lagging_motors(2 if quick else 8)
