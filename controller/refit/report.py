"""What a refit found, as JSON data. Whatever the logs can't identify is None, with advice."""

import math
from typing import Any

import numpy as np

from controller.refit.forecast import Forecasts
from controller.refit.likelihood import Values
from controller.refit.linear import LinearFit
from controller.refit.physical import PhysicalFit
from sim.jit import Floats
from sim.rigfile import load_rig
from sim.system import System

Report = dict[str, Any]


def _breakaway(values: Values) -> float:
    """The smallest action that keeps the motor moving: the dead zone and dry friction together."""
    return values["dead_zone"] + (1.0 - values["dead_zone"]) * values["dry"] / values["gain"]


def _by_name(names: tuple[str, ...], values: Floats | tuple[float, ...]) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))


def physical_section(fit: PhysicalFit) -> Report:
    model, unknown = fit.model, set(fit.unidentified)
    values = {name: fit.values[name] for name in fit.plant.parameters}
    errors = dict(fit.errors)
    if fit.plant.drive == "dc":
        values |= {"dead_zone": fit.values["dead_zone"], "breakaway": _breakaway(fit.values)}
        errors["breakaway"] = float(fit.error_of(_breakaway))
        if "gain" in unknown or errors["breakaway"] > max(0.02, 0.35 * values["breakaway"]):
            unknown.add("breakaway")
    # What is left once the angle is counted from the nearest of upright and hanging.
    values["angle_offset"] = math.remainder(fit.values["offset.theta"], math.pi)
    errors["angle_offset"] = errors["offset.theta"]
    if {"offset.theta", "omega2"} & unknown:
        unknown.add("angle_offset")
    return {name: None if name in unknown else value for name, value in values.items()} | {
        "errors": {name: errors[name] for name in values if name in errors and name not in unknown},
        "process_noise": _by_name(fit.plant.states, model.process_noise) if fit.usable else None,
        "sensor_noise": _by_name(fit.plant.measured, model.sensor_noise),
        "count_size": _by_name(fit.plant.measured, fit.motion.count_sizes),
    }


def _linear_section(slopes: Floats, errors: Floats, sigmas: Floats, tick_s: float | None) -> Report:
    n = len(slopes)
    section: Report = {}
    for name, part in (("A", slice(n)), ("B", slice(n, None))):
        known = bool(np.isfinite(slopes[:, part]).all())
        section[name] = slopes[:, part].tolist() if known else None
        section[f"{name}_error"] = errors[:, part].tolist() if known else None
    rate = _fastest_growth(slopes) / tick_s if section["A"] and tick_s else 0.0
    return section | {
        "sigma": math.sqrt(np.mean(sigmas**2)),
        "sigma_by_state": sigmas.tolist(),
        "unstable_rate_per_s": rate if rate > 0.0 else None,
    }


def _fastest_growth(slopes: Floats) -> float:
    return math.log(max(np.abs(np.linalg.eigvals(slopes[:, : len(slopes)])).max(), 1e-300))


def direct_section(fit: LinearFit, tick_s: float | None) -> Report:
    return _linear_section(fit.slopes, fit.errors, fit.process_noise, tick_s) | {
        "method": "least squares" if fit.white else "instrumental variables",
        "about": "the log's own operating point",
        "intercept": fit.intercept.tolist(),
        "sensor_noise": fit.sensor_noise.tolist(),
    }


def linearised_section(fit: PhysicalFit) -> Report:
    model, tick_s, n = fit.model, fit.motion.tick_s, len(fit.plant.states)
    rig = load_rig(fit.plant.name).model_copy(update={"tick_s": tick_s})

    def slopes_at(values: Values) -> Floats:
        parameters = {name: values[name] for name in fit.plant.parameters}
        linear = System(rig, model).with_parameters(**parameters).linearised()
        return np.hstack([linear.A, linear.B])

    slopes, unknown = slopes_at(fit.values), set(fit.unidentified)
    if unknown & {"omega2", "lever", "drag"}:
        slopes[:] = np.nan
    if "gain" in unknown:
        slopes[:, n:] = np.nan
    section = _linear_section(
        slopes, fit.error_of(slopes_at), np.array(model.process_noise), tick_s
    )
    if section["A"] is None:  # what is left unexplained is then not noise alone
        section |= {"sigma": None, "sigma_by_state": None}
    if section["unstable_rate_per_s"]:
        error = fit.error_of(lambda values: _fastest_growth(slopes_at(values)) / tick_s)
        section["unstable_rate_error_per_s"] = float(error)
    return section | {"method": "the physical model", "about": "upright"}


def held_out_section(forecasts: Forecasts, tick_s: float | None) -> Report:
    def rms(errors: Floats) -> dict[str, float]:
        return _by_name(forecasts.names, np.sqrt(np.mean(errors**2, axis=0)))

    return {
        "forecasts": len(forecasts.starts),
        "horizon_s": tick_s and forecasts.errors.shape[1] * tick_s,
        "one_tick": rms(forecasts.errors[:, 0]),
        "at_horizon": rms(forecasts.errors[:, -1]),
        "motion_in_horizon": rms(forecasts.changes),
    }
