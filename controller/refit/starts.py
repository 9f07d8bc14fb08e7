"""Where the physical fit starts from: each plausible reading of the motion, and what is unknown."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from controller.refit.likelihood import Unknown, Values
from controller.refit.motion import Motion
from controller.refit.rough import MAX_DELAY_S, Rough, Smoothed, free_pole_fit, rough_fit
from sim.jit import Floats
from sim.mechanics import GRAVITY, wrap
from sim.plant import Plant

ROUGH_ROWS = 6_000
USUAL_OMEGA2 = 30.0
FINEST_READING = 1e-7  # of a sensor that shows no noise at all


class Start(NamedTuple):
    plant: Plant
    motion: Motion
    values: Values
    unknowns: dict[str, Unknown]
    angle_sign: float
    action_sign: float

    @property
    def driven(self) -> bool:
        return "delay_s" in self.unknowns


def starts_for(
    plant: Plant,
    motion: Motion,
    settings: Mapping[str, float],
    foreign: bool,
    scan_delays: bool = True,
) -> list[Start]:
    smoothed = Smoothed(motion.sample(ROUGH_ROWS))
    driven = bool(np.ptp(motion.actions[motion.rows]) > 0.0)
    carried = len(plant.measured) > 1
    starts: list[Start] = []
    # Feedback can mislead the regression about the delay, so one tick is always tried too.
    delays = {motion.tick_s * driven}
    for upright in uprights(smoothed) if foreign else [0.0]:
        if driven and scan_delays and not (carried and starts):
            delays.add(rough_fit(smoothed, upright).delay_s)
        for delay_s in sorted(delays):
            rough = rough_fit(smoothed, upright, delay_s)
            push = math.copysign(1.0, rough.gain) if foreign and driven else 1.0
            turn = math.copysign(1.0, rough.lever) if foreign and carried else 1.0
            signs = (turn, push) if carried else (push, 1.0)
            turned = _turned(motion, *signs, driven)
            values, unknowns = _mechanics(plant, rough, smoothed, settings, foreign)
            values |= {"offset.theta": upright * signs[0], "delay_s": delay_s, "dead_zone": 0.0}
            unknowns["offset.theta"] = Unknown(values["offset.theta"], 0.5, -math.inf, math.inf)
            if not driven:
                unknowns.pop("gain", None)
                values["gain"] = 100.0  # any value shows the filter where the motor would push
            else:
                unknowns["delay_s"] = Unknown(delay_s, 0.05, 0.0, 2 * MAX_DELAY_S)
                if plant.drive == "dc":
                    unknowns["dead_zone"] = Unknown(0.0, 0.15, 0.0, 0.8)
            variances = _variances(plant, rough, motion.count_sizes, foreign)
            values |= {name: unknown.usual for name, unknown in variances.items()}
            starts.append(Start(plant, turned, values, unknowns | variances, *signs))
    return starts


def uprights(smoothed: Smoothed) -> list[float]:
    """The readings at which the pole may be upright."""
    mean = complex(np.mean(smoothed.cos), np.mean(smoothed.sin))
    by_gravity, _ = free_pole_fit(smoothed)
    # A pole that hardly leaves one angle is either hanging or balanced there.
    still = [math.atan2(mean.imag, mean.real) + turn for turn in (0.0, math.pi)]
    found = [] if abs(mean) > 0.995 else [by_gravity]
    for angle in still if abs(mean) > 0.9 else []:
        if all(abs(wrap(angle - other)) > 0.3 for other in found):
            found.append(float(wrap(angle)))
    return found


def _turned(motion: Motion, angle_sign: float, action_sign: float, driven: bool) -> Motion:
    signs = np.ones(motion.positions.shape[1])
    signs[-1] = angle_sign
    return replace(
        motion,
        positions=motion.positions * signs if angle_sign < 0 else motion.positions,
        actions=motion.actions * action_sign * driven,
    )


def _mechanics(
    plant: Plant, rough: Rough, smoothed: Smoothed, settings: Mapping[str, float], foreign: bool
) -> tuple[Values, dict[str, Unknown]]:
    lever = max(abs(rough.lever), 1e-3)
    on_cart = "x" in plant.measured
    omega2 = rough.omega2 if rough.omega2 > 1.0 else USUAL_OMEGA2
    if on_cart and rough.omega2 < 0.3 * lever * GRAVITY < 100.0:
        omega2 = lever * GRAVITY
    omega = math.sqrt(omega2)
    fastest = max(float(np.quantile(np.abs(smoothed.speeds[0]), 0.999)), 1e-3)
    gain = max(abs(rough.gain), 0.3 * float(np.quantile(np.abs(smoothed.accelerations[0]), 0.9)))
    gain = max(gain, 1e-3)
    drag = max(rough.drag, 0.0)
    # Coupling at this size would leave the carrier with no inertia of its own.
    heaviest = GRAVITY / omega2 if on_cart else 1.0 / max(lever, 0.3) ** 2
    carried = len(plant.measured) > 1
    known = {
        "omega2": Unknown(omega2, 2.0 * omega2, 1.0, 1e4),
        "damping": Unknown(0.0, 0.2 * omega if carried else 0.5 * omega + drag, 0.0, 100.0),
        "lever": Unknown(lever, 2.0 * lever + 1.0, 1e-3, 100.0),
        "gain": Unknown(gain, 3.0 * gain, 1e-3 * gain, math.inf),
        "drag": Unknown(drag, 2.0 * drag + 10.0, 0.0, 100.0),
        "dry": Unknown(0.02 * gain, 0.2 * gain, 0.0, math.inf),
        "coupling": Unknown(0.1 * heaviest, 0.3 * heaviest, 0.0, 0.9 * heaviest),
        "top_speed": Unknown(1.2 * fastest, 2.0 * fastest, 0.5 * fastest, math.inf),
    }
    unknowns = {name: known[name] for name in plant.parameters if name not in settings}
    if foreign and on_cart:
        unknowns["scale.x"] = Unknown(1.0, 0.05, 0.2, 5.0)
    values = {name: unknown.usual for name, unknown in unknowns.items()}
    values["damping"] = 0.0 if carried else drag
    return values | dict(settings), unknowns


def _variances(
    plant: Plant, rough: Rough, count_sizes: Floats, foreign: bool
) -> dict[str, Unknown]:
    """They start large, so that the filter follows the readings while the model is still poor."""

    def variance(start: float, least: float) -> Unknown:
        return Unknown(max(start, least), math.inf, least, math.inf)

    variances = {}
    # With no noise at all, counts would be walls that no approximate filter could stay between.
    for axis, miss, size in zip(plant.measured, rough.misses, count_sizes, strict=True):
        variances[f"process.{axis}"] = variance(0.2 * miss**2, max(size**2, 1e-10))
        least = max(0.02 * size, FINEST_READING) ** 2
        variances[f"sensor.{axis}"] = variance(size**2 / 12 + (3e-4 * miss) ** 2, least)
    if len(plant.measured) > 1:
        variances["drive"] = variance(0.2 * rough.misses[0] ** 2, 1e-10)
    if foreign:
        variances["jitter"] = variance(1e-8, 1e-16)
    return variances
