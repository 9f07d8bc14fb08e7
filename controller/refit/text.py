"""A refit's report, for people."""

import math
import textwrap

from controller.refit.report import Report

WIDTH = 100
MEANINGS = {
    "omega2": "1/s², the pole's m·g·l/J",
    "damping": "1/s, viscous friction at the pivot",
    "lever": "the pole's acceleration for each of the arm's",
    "gain": "{0}/s² at full action",
    "drag": "1/s, viscous friction with the motor's back-EMF",
    "dry": "{0}/s², dry friction",
    "coupling": "how hard the pole pushes back",
    "top_speed": "{0}/s",
    "dead_zone": "of full action",
    "breakaway": "of full action: the dead zone and dry friction together",
    "angle_offset": "rad",
}


def _with_error(value: float, error: float | None) -> str:
    """To the error's second digit."""
    if not error:
        return f"{value:.4g}"
    decimals = min(max(1 - math.floor(math.log10(error)), 0), 7)
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}"


def _named(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.2g}" for name, value in values.items())


def _physical(report: Report) -> list[str]:
    physical, unit = report["physical"], "m" if report["states"][0] == "x" else "rad"
    lines = ["", "Physical model (± one standard error)"]
    for name, meaning in MEANINGS.items():
        if name in physical:
            value = physical[name]
            shown = "unknown" if value is None else _with_error(value, physical["errors"].get(name))
            lines.append(f"  {name:<13}{shown:<22}{meaning.format(unit)}")
    return [
        *lines,
        f"  sensor noise, besides the encoders' steps: {_named(physical['sensor_noise'])}",
    ]


def _linear(report: Report) -> list[str]:
    linear, states = report["linear"], report["states"]
    lines = ["", f"s' = A·s + B·a + ε about {linear['about']}, from {linear['method']}"]
    width = max(map(len, states))
    for key, title in (("A", "A"), ("B", "B"), ("A_error", "± A"), ("B_error", "± B")):
        if linear[key] is None:
            lines += [f"  {title:<4} unknown"] * (len(key) == 1)
            continue
        style = "z10.5f" if len(key) == 1 else "10.1e"
        for i, (state, row) in enumerate(zip(states, linear[key], strict=True)):
            cells = " ".join(f"{round(value, 12):{style}}" for value in row)
            lines.append(f"  {title if i == 0 else '':<4} {state:<{width}} {cells}")
    if linear["sigma"] is None:
        return lines
    by_state = _named(dict(zip(states, linear["sigma_by_state"], strict=True)))
    lines.append(f"  σ    {linear['sigma']:.3g} a tick ({by_state})")
    if rate := linear["unstable_rate_per_s"]:
        lines.append(
            f"  unstable pole: {_with_error(rate, linear.get('unstable_rate_error_per_s'))} 1/s"
        )
    return lines


def _held_out(held_out: Report) -> list[str]:
    lines = ["", "Prediction error on held-out stretches (RMS, SI units)"]
    lines.append(f"  one tick: {_named(held_out['one_tick'])}")
    if horizon_s := held_out["horizon_s"]:
        lines.append(f"  {horizon_s:.2g} s: {_named(held_out['at_horizon'])}")
        lines.append(f"  motion in that time: {_named(held_out['motion_in_horizon'])}")
    return lines


def _paragraph(text: str) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
    )


def describe(report: Report) -> str:
    count, tick_s = report["trajectories"], report["tick_s"]
    lines = [
        f"{report['plant'] or 'Plain states'}: {report['samples']:,} samples in {count:,} "
        f"{'trajectory' if count == 1 else 'trajectories'}"
        + (f", {1e3 * tick_s:.4g} ms apart" if tick_s else ""),
        *map(_paragraph, report["notes"]),
    ]
    if report["physical"]:
        lines += _physical(report)
    if report["delay_s"] is not None:
        delay = _with_error(1e3 * report["delay_s"], 1e3 * (report["delay_error_s"] or 0.0))
        lines += ["", f"Delay from a sample until its answer takes effect: {delay} ms"]
    lines += _linear(report)
    if report["held_out"]:
        lines += _held_out(report["held_out"])
    if unidentified := report["unidentified"]:
        lines += ["", "Not identified"]
        for advice in dict.fromkeys(unidentified.values()):
            names = ", ".join(name for name in unidentified if unidentified[name] == advice)
            lines.append(_paragraph(f"{names}: {advice}"))
    return "\n".join(lines)
