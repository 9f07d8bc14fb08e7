"""One self-contained HTML file about one log."""

import base64
import io
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from controller.daemon.progress import Outcome, Progress
from controller.logs.reader import Log
from controller.logs.replay import logged_policy
from controller.policy.policy import Policy
from controller.view import charts
from controller.view.pictures import CHART_STYLE
from hardware.errors import SwingupError
from hardware.files import Output, replacing
from sim.rigfile import RigFile

OPENING_S = 8.0
MAX_EVENTS_LISTED = 300
TROUBLE = ("fault", "gap", "warning")
REPORT = Output("report", ".html", b"<!doctype html>")
STYLE = """
body { max-width: 1000px; margin: 32px auto; padding: 0 20px; color: #1b2433; background: white;
  font: 15px/1.5 Inter, system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0; letter-spacing: -.02em } h2 { margin: 32px 0 2px; font-size: 18px }
p, dt, td:first-child { margin: 0 0 8px; color: #5d6b80 } img { width: 100% }
dl { display: flex; flex-wrap: wrap; gap: 10px; margin: 20px 0 }
dl div { flex: 1; padding: 10px 14px; border-radius: 10px; background: #f1f4f9;
  white-space: nowrap }
dt { margin: 0; font-size: 13px } dd { margin: 0; font-size: 21px; font-weight: 600 }
table { width: 100%; border-collapse: collapse } .trouble td { color: #c01f2d }
td { padding: 5px 16px 5px 0; border-bottom: 1px solid #e9edf3; vertical-align: top }
td:last-child { width: 100%; overflow-wrap: anywhere } td:first-child { white-space: nowrap }
"""


def _outcome(log: Log, policy: Policy) -> Outcome:
    """Of the stretch since the rig was last armed, as `run` judged it."""
    first = max((event.row for event in log.events if event.name == "armed"), default=0)
    rows = first + np.flatnonzero(log["armed"][first:] & ~np.isnan(log["value"][first:]))
    ticks = log["tick"][rows].astype(np.int64)
    steps = np.diff(ticks, prepend=ticks[:1] - 1)
    progress = Progress(policy.system)
    for state, step in zip(log["estimate"][rows], steps.tolist(), strict=True):
        progress.add(state.tolist(), step)
    faulted = any(event.name == "fault" and event.row >= first for event in log.events)
    outcome = progress.outcome()
    return outcome._replace(balanced=False) if faulted else outcome


def summarise(log: Log, policy: Policy | None) -> dict[str, Any]:
    steps = np.diff(log["tick"].astype(np.int64))[log["armed"][1:] & log["armed"][:-1]]
    median_us, p99_us = np.quantile(log["latency_s"], [0.5, 0.99]) * 1e6
    outcome = _outcome(log, policy) if policy else Outcome(False, None, None, 0, 0.0)
    return outcome._asdict() | {
        "seconds": round(float(charts.elapsed_s(log)[-1]) + log.tick_s, 6),
        "ticks": len(log),
        "missed": int(np.maximum(steps - 1, 0).sum()),
        "median_us": median_us,
        "p99_us": p99_us,
        "faults": [event.details.get("fault") for event in log.events if event.name == "fault"],
        "complete": log.complete,
    }


def _tiles(summary: dict[str, Any]) -> str:
    def shown(key: str, form: str) -> str:
        return "–" if summary[key] is None else form.format(summary[key])

    tiles = {
        "At the end": "balanced" if summary["balanced"] else "not balanced",
        "Swing-up": shown("swing_up_s", "{:.2f} s"),
        "Wobble, RMS": shown("wobble_deg", "{:.2f}°"),
        "Faults": len(summary["faults"]),
        "Answer, p99": shown("p99_us", "{:.0f} µs"),
        "Missed ticks": shown("missed", "{:,}"),
    }
    return f"<dl>{''.join(f'<div><dt>{k}</dt><dd>{v}</dd></div>' for k, v in tiles.items())}</dl>"


def _chart(title: str, caption: str, figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=160)
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<h2>{title}</h2><p>{caption}</p><img alt="{title}" src="{source}">'


def _events(log: Log) -> str:
    told = [event for event in log.events if event.message]
    kept = sorted(range(len(told)), key=lambda i: told[i].name not in TROUBLE)[:MAX_EVENTS_LISTED]
    time = charts.elapsed_s(log)
    rows = [
        f'<tr class="{"trouble" * (event.name in TROUBLE)}">'
        f"<td>{time[max(event.row - 1, 0)]:.2f} s</td>"
        f"<td>{escape(str(event.details.get('fault', event.name)))}</td>"
        f"<td>{escape(event.message)}</td></tr>"
        for event in (told[i] for i in sorted(kept))
    ]
    note = f"<p>{len(kept)} of {len(told):,} are shown.</p>" if len(kept) < len(told) else ""
    return f"<h2>Faults and events</h2>{note}<table>{''.join(rows)}</table>"


def _charts(log: Log, policy: Policy | None) -> list[str]:
    legend = "Dashed lines are faults and gaps (red), and pushes and stops (grey)."
    parts = [_chart("The run", legend, charts.episode(log, slice(0, len(log))))]
    opening = max(round(OPENING_S / log.tick_s), 2)
    if len(log) > 4 * opening:
        first = int(log["armed"].argmax())
        figure = charts.episode(log, slice(first, first + opening))
        parts.append(_chart("Its start", f"The first {OPENING_S:g} s after arming.", figure))
    if policy:
        caption = "V with the other states at the goal. The path runs from white dot to red."
        parts.append(_chart("The path over V", caption, charts.value_map(log, policy)))
    caption = "From each decoded sample until its answer was sent."
    return [*parts, _chart("Timing", caption, charts.timing(log))]


def write_report(log: Log, out: Path, rig: RigFile | None = None) -> dict[str, Any]:
    """Returns the figures at the report's top. V is that of the last policy in the log."""
    REPORT.check(out)
    if not len(log):
        raise SwingupError(f"{log.path} holds no ticks, so there is nothing to report.")
    policy = logged_policy(log, len(log), rig) if log.policies else None
    summary = summarise(log, policy)
    with matplotlib.rc_context(CHART_STYLE):
        parts = _charts(log, policy)
    name = escape(str(log.header["rig"]["name"]))
    cut = "" if log.complete else " The log was cut short."
    page = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{name}: swingup report</title><style>{STYLE}</style><h1>{name}</h1>"
        f"<p>{escape(log.path.name)}: {len(log):,} ticks over {summary['seconds']:,.1f} s.{cut}</p>"
        f"{_tiles(summary)}{''.join(parts)}{_events(log)}</html>"
    )
    with replacing(out) as file:
        file.write(page.encode(errors="replace"))
    return summary
