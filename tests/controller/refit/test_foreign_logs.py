"""One simulated run, saved as people save files, and in other people's conventions."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.refit.pipeline import read_recording, refit
from controller.refit.units import unit_size
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from tests.controller.refit.rigs import balance, probe, record, system_of

SYSTEM = system_of("cartpole")
TRUTH = SYSTEM.model.parameters
HEADER = "time,x,theta,action"


@pytest.fixture(scope="module")
def table():
    return np.column_stack(probe(SYSTEM, 6, seed=1, strength=0.8)).round(7)


def lines_of(table, header=HEADER):
    return [header, *(",".join(f"{value:.7f}" for value in row) for row in table)]


def save(folder, lines):
    (folder / "log.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "log.csv"


def read(path, *flags, tick_s=None):
    runs = read_recording([path], None, flags, tick_s).trajectories
    return np.vstack([np.column_stack(run) for run in runs])


def stamped(line):
    seconds, rest = line.split(",", 1)
    return f"{datetime(2026, 3, 1, 23, 59, 58) + timedelta(seconds=float(seconds))},{rest}"


STYLES = {
    "semicolons and decimal commas": lambda t: [x.replace(",", ";").replace(".", ",") for x in t],
    "quoted decimal commas": lambda t: [
        ",".join(f'"{cell.replace(".", ",")}"' for cell in x.split(",")) for x in t
    ],
    "tabs": lambda t: [x.replace(",", "\t") for x in t],
    "aligned spaces": lambda t: ["  " + x.replace(",", "   ") for x in t],
    "byte-order mark and CRLF": lambda t: ["\ufeff" + t[0] + "\r", *(x + "\r" for x in t[1:])],
    "title and empty rows": lambda t: ["Run 3, Tuesday", ",,,", t[0], "", *t[1:9], ",,,", *t[9:]],
    "header as a comment": lambda t: ["# " + t[0], *t[1:]],
    "letter case and units": lambda t: [" Time (s), X [m], THETA_rad , Action", *t[1:]],
    "a row of units": lambda t: [t[0], "s,m,rad,-", *t[1:]],
    "empty columns": lambda t: [f",{x},," for x in t],
    "real minus signs": lambda t: [x.replace("-", "−") for x in t],
    "accounting negatives": lambda t: [re.sub(r"-([\d.]+)", r"(\1)", x) for x in t],
    "newest first": lambda t: [t[0], *t[:0:-1]],
    "repeated rows and header": lambda t: [*t[:50], t[49], t[0], *t[50:]],
    "a footer and a cut row": lambda t: [*t, "6.0,0.1", "Total,1,2,3"],
    "dates": lambda t: [t[0], *map(stamped, t[1:])],
}


@pytest.mark.parametrize("style", STYLES)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, table, style):
    assert read(save(tmp_path, STYLES[style](lines_of(table)))) == pytest.approx(table, abs=1e-6)


def test_blocks_with_and_without_oddities_read_alike(tmp_path, table, monkeypatch):
    monkeypatch.setattr("controller.refit.text_table.BLOCK_CELLS", 1)
    long = np.tile(table, (3, 1))
    long[:, 0] = np.arange(len(long)) * 0.01
    lines = lines_of(long)
    lines[1000] += ",0.5,0.5"  # run into the next row
    lines.insert(1500, "#14.985,9,9,9")
    recording = read_recording([save(tmp_path, lines)], None, [], None)
    assert "on line 1001" in recording.notes[1]
    found = np.vstack([np.column_stack(run) for run in recording.trajectories])
    assert found == pytest.approx(np.delete(long, 999, axis=0), abs=1e-6)


def exported(table, states="x,theta,x_dot,theta_dot"):
    """With the action reported two rows after its command."""
    header = f"{HEADER},tick,estimate_{states.replace(',', ',estimate_')},command,suspect"
    zeros = np.zeros((len(table), 1))
    estimates = zeros.repeat(states.count(",") + 1, axis=1)
    columns = table[:, :3], np.roll(table[:, 3], 2), zeros, estimates, table[:, 3], zeros
    return lines_of(np.column_stack(columns), header)


EXPORT_STYLES = {
    "as written": lambda t: t,
    "capitals and spaces": lambda t: [t[0].upper().replace("_", " "), *t[1:]],
    "another order": lambda t: [",".join(x.split(",")[::-1]) for x in t],
    "a row of units": lambda t: [t[0], "s,m,rad,-,-,m,rad,m/s,rad/s,-,-", *t[1:]],
    "an emptied column": lambda t: [t[0], *(x.rpartition(",")[0] + "," for x in t[1:])],
}


@pytest.mark.parametrize("style", EXPORT_STYLES)
def test_an_export_keeps_its_delay_through_a_spreadsheet(tmp_path, table, style):
    path = save(tmp_path, EXPORT_STYLES[style](exported(table)))
    assert read(path) == pytest.approx(table[:-2], abs=1e-6)


def test_an_export_with_an_unmeasured_state_says_so(tmp_path, table):
    with pytest.raises(SwingupError, match=r"need every state \(x, theta, v\)"):
        read(save(tmp_path, exported(table, "x,theta,v")))


def test_columns_by_number_with_units_and_a_tick(tmp_path, table):
    path = save(tmp_path, lines_of(table * [1e3, 100, 180 / np.pi, 12])[1:])
    flags = "x=2:cm", "theta=3:deg", "action=4:12"
    assert read(path, "time=1:ms", *flags) == pytest.approx(table, abs=1e-6)
    assert read(path, *flags, tick_s=0.01) == pytest.approx(table, abs=1e-6)


def test_npz_is_read_without_its_pickles(tmp_path, table):
    path = tmp_path / "log.npz"
    np.savez(path, t=table[:, 0], q=table[:, 1:3], u=table[:, 3], settings=np.array([{}, {}]))
    assert read(path, "x=q.1", "theta=q.2") == pytest.approx(table)


@pytest.mark.parametrize(
    ("unit", "kind", "size"),
    [
        ("µs", "time", 1e-6),
        ("4000", "angle", np.pi / 2000),
        ("4000counts", "angle", np.pi / 2000),
        ("deg/s", "angle", np.pi / 180),
        ("12V", "action", 1 / 12),
        ("14537", "length", 1 / 14537),
    ],
)
def test_units(unit, kind, size):
    assert unit_size(unit, kind, "") == pytest.approx(size)


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ([], [], "no table of numbers"),
        (["a,b", "1,2", "3,4"], [], r"(?s) 2  b  2  4.*--column theta=COLUMN"),
        (["t,theta", "1,2"], ["theta=angle"], "no column angle"),
        (["t,theta", "1,2"], ["theta=2:cm"], "'cm' is no unit"),
        (["t,theta", "1,2"], ["theta"], "NAME=COLUMN"),
        (["t,theta,theta", "1,2,3"], [], "both theta"),
        (["t,theta,alpha", "1,2,3"], [], "Either of theta and alpha"),
        (["t;theta", "1;1,234", "2;1,250"], [], "decimals or thousands"),
        (["t,theta", "0,01,3,14", "0,02,3,15"], [], "header has 2 names"),
        (["t,theta,u", "1,2,3", "2,high,3"], [], "line 3 has 'high'"),
        (["theta,u", "1,2", "2,3"], [], "--tick"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, lines, flags, message):
    with pytest.raises(SwingupError, match=message):
        refit([save(tmp_path, lines)], columns=flags)


CELLS = st.sampled_from(["0", "1", "-2.5", "3,5", "", "nan", "1e300", "x", '"', "0.01", "12:30"])


@given(st.lists(st.lists(CELLS, min_size=3, max_size=5), max_size=60), st.sampled_from(",;"))
def test_rubbish_gets_a_message_and_no_crash(tmp_path_factory, rows, separator):
    lines = [separator.join(row) for row in [HEADER.split(","), *rows]]
    with pytest.raises(SwingupError):
        refit([save(tmp_path_factory.getbasetemp(), lines)])


@pytest.mark.parametrize(
    ("turn", "zero", "push", "said"),
    [
        (1, 0.0, 1, "0 when the pole is upright, and grows"),
        (-1, np.pi, 1, "0 when the pole hangs, and falls"),
        (1, 1.0, -1, r"57.3° when the pole is upright.*negated"),
    ],
)
def test_zero_directions_and_units_come_from_the_motion(tmp_path, table, turn, zero, push, said):
    theirs = table * [1e3, 100, turn, push] + [5e6, 0, zero, 0]
    theirs[:, 2] = np.degrees(theirs[:, 2]) % 360
    report = refit([save(tmp_path, lines_of(theirs))], load_rig("cartpole")).report
    notes = " ".join(report["notes"])
    assert re.search(said, notes)
    assert all(unit in notes for unit in ("to be ms", "x is in cm", "theta is in degrees"))
    assert report["physical"]["omega2"] == pytest.approx(TRUTH["omega2"], rel=0.01)
    assert np.array(report["linear"]["B"]) == pytest.approx(
        np.array(SYSTEM.linearised().B), rel=0.03
    )
    assert report["delay_s"] == pytest.approx(0.01)


def test_a_log_of_balancing_alone_is_not_taken_for_hanging(tmp_path):
    theirs = np.column_stack(balance(SYSTEM, 20, seed=2)) * [1, 1, -1, 1] + [0, 0, np.pi, 0]
    report = refit([save(tmp_path, lines_of(theirs))]).report
    assert "0 when the pole hangs, and falls" in " ".join(report["notes"])
    assert report["physical"]["omega2"] == pytest.approx(TRUTH["omega2"], rel=0.1)


def test_uneven_steps_and_joined_runs(tmp_path):
    fine, random = system_of("pendulum", tick_s=0.001, delay_s=0.008), np.random.default_rng(0)
    parts = []
    for seed in range(3):
        rows = np.cumsum(random.integers(4, 25, 200))
        levels = np.repeat(random.uniform(-1, 1, 21), 10)[
            np.searchsorted(rows, range(3500), "right")
        ]
        run = record(fine, lambda t, _, levels=levels: levels[round(t * 1000)], 3.5, seed)
        parts.append(np.column_stack(run)[rows])
    report = refit([save(tmp_path, lines_of(np.vstack(parts), "t,angle,u"))]).report
    assert (report["plant"], report["trajectories"]) == ("pendulum", 3)
    assert report["physical"]["gain"] == pytest.approx(fine.model.parameters["gain"], rel=0.02)
    assert report["delay_s"] == pytest.approx(0.008, abs=0.001)


def test_motion_that_is_no_pole_is_refused(tmp_path, table):
    noise = table.copy()
    noise[:, 2] = np.cumsum(np.random.default_rng(0).normal(0, 0.1, len(table)))
    with pytest.raises(SwingupError, match="don't move as a cartpole"):
        refit([save(tmp_path, lines_of(noise))], columns=["theta=theta:rad", "x=x:m"])
