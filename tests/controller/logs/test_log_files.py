import csv
import math
import os
import signal
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer
from mcap_ros2.decoder import DecoderFactory

from controller.logs import writer as writing
from controller.logs.layout import Layout, pack_event, unpack_event
from controller.logs.reader import read_log
from controller.logs.writer import LogWriter, Rotation
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from tests.commands import swingup_error, swingup_json

RIG = load_rig("cartpole")


def fields(tick):
    x, theta = math.sin(tick), math.cos(tick)
    estimate = (x, theta, 2.0, math.nan)
    return (tick, tick / 100, x, theta, 0.5, *estimate, 0.6, 0, 0.7, -1, -2, 0, 1e-5, True, False)


def opened(path, **options):
    log = LogWriter(path, RIG, **options)
    log.open(echo_ticks=1, delay_ticks=1)
    return log


def add(log, ticks):
    for tick in ticks:
        log.tick(time.perf_counter(), *fields(tick))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    log = opened(tmp_path_factory.mktemp("log") / "small.mcap")
    log.policy(b"a policy", RIG.model().model_dump(mode="json"))
    add(log, range(5))
    log.event("reset", "θ was zeroed", by=3)
    add(log, [5, 6, 9, 10])
    log.close()
    assert log.failure is None
    return log.path


def test_the_ros2_decoder_reads_ticks_and_events(small):
    with small.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        ticks = list(reader.iter_decoded_messages(topics=["/tick"]))
        events = [found[3] for found in reader.iter_decoded_messages(topics=["/events"])]
        assert [a.data for a in reader.iter_attachments()] == [b"a policy"]
    last = ticks[-1][3]
    assert (last.tick, last.time, last.measured.theta) == (10, 0.1, math.cos(10))
    assert (last.applied.action, last.requested.action, last.estimate.x_dot) == (0.5, 0.6, 2.0)
    assert (last.value, last.armed, last.suspect) == (-2, True, False)
    assert ticks[-1][2].log_time - ticks[0][2].log_time == 100_000_000
    assert (events[1].name, events[1].message) == ("reset", "θ was zeroed")


def test_the_reader_gives_columns_events_and_segments(small):
    log = read_log(small)
    assert log["tick"].tolist() == [0, 1, 2, 3, 4, 5, 6, 9, 10]
    assert log["measured"][:, 0].tolist() == [math.sin(k) for k in log["tick"]]
    assert log.segments == [slice(0, 5), slice(5, 7), slice(7, 9)]
    assert log.events[1] == (5, 0.04, "reset", "θ was zeroed", {"by": 3})
    assert (log.rig.to_dict(), log.model) == (RIG.to_dict(), RIG.model())
    assert (log.policies, log.echo_ticks, log.complete) == ([(0, b"a policy")], 1, True)


def test_a_log_cut_at_any_byte_gives_all_its_whole_ticks(small, tmp_path):
    data, whole = small.read_bytes(), read_log(small)
    records = [whole.layout.record.pack(*fields(int(tick))) for tick in whole["tick"]]
    ends = [data.index(record) + len(record) for record in records]
    cut = tmp_path / "cut.mcap"
    cut.write_bytes(data)
    for size in reversed(range(len(data))):
        os.truncate(cut, size)
        expected = sum(end <= size for end in ends)
        try:
            assert len(read_log(cut)) == expected
        except SwingupError:
            assert size < data.index(b"a policy")


@given(st.data())
def test_a_flipped_byte_never_gives_a_wrong_tick(small, data):
    content = bytearray(small.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    damaged = small.with_name("damaged.mcap")
    damaged.write_bytes(content)
    try:
        log = read_log(damaged)
    except SwingupError:
        return
    assert log["measured"][:, 0].tolist() == [math.sin(k) for k in log["tick"]]


@given(st.text(), st.text())
def test_events_survive_packing(name, message):
    assert unpack_event(pack_event(1.5, name, message, {"a": 1})) == (1.5, name, message, {"a": 1})


def test_names_that_ros_forbids_are_replaced_in_the_schema():
    assert "float64 field0\nfloat64 ok\n" in Layout(("V x", "ok"), ("V x",), ("u",)).schema


def test_foreign_and_newer_files_are_refused(tmp_path):
    with (tmp_path / "foreign.mcap").open("wb") as file:
        foreign = Writer(file)
        foreign.start()
        foreign.finish()
    with pytest.raises(SwingupError, match="no swingup header"):
        read_log(tmp_path / "foreign.mcap")
    newer = LogWriter(tmp_path / "newer.mcap", RIG)
    newer.open(version=2)
    newer.close()
    with pytest.raises(SwingupError, match="Upgrade"):
        read_log(newer.path)


def test_a_log_is_never_overwritten(small, tmp_path):
    with pytest.raises(SwingupError, match="never overwritten"):
        LogWriter(small, RIG)
    late = LogWriter(tmp_path / "race.mcap", RIG)
    late.path.write_text("mine")
    with pytest.raises(SwingupError, match="exists"):
        late.open()
    assert late.path.read_text() == "mine"
    assert "never overwritten" in swingup_error("export", small, "--out", small)


def test_export_reads_back_exactly(small, tmp_path):
    assert swingup_json("export", small, "--out", tmp_path / "run.csv")["rows"] == 9
    rows = list(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))
    assert list(rows[0])[:4] == ["time", "x", "theta", "action"]
    assert [float(row["theta"]) for row in rows] == read_log(small)["measured"][:, 1].tolist()
    assert [rows[0][key] for key in ("action", "estimate_theta_dot", "armed")] == ["0.5", "", "1"]


@pytest.mark.parametrize("keep", [None, 2])
def test_rotation_loses_no_tick_and_deletes_only_when_asked(tmp_path, keep):
    log = opened(tmp_path / "run.mcap", rotation=Rotation(part_mb=0.01, keep=keep))
    log.policy(b"a policy", RIG.model().model_dump(mode="json"))
    for start in range(0, 400, 100):
        add(log, range(start, start + 100))
        log.flush()
    add(log, [400])
    log.close()
    parts = [read_log(path) for path in log.parts]
    assert sorted(log.parts) == sorted(tmp_path.iterdir())
    assert len(parts) == 2 if keep else len(parts) >= 5
    ticks = np.concatenate([part["tick"] for part in parts]).tolist()
    assert ticks == list(range(ticks[0] if keep else 0, 401))
    assert all(part.complete and part.model and part.policies for part in parts)


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_stuck_logger_is_reported_and_replaced(tmp_path, monkeypatch, mishap):
    monkeypatch.setattr(writing, "FIRST_RETRY_S", 0.05)
    log = opened(tmp_path / "run.mcap")
    os.kill(log._feed._process.pid, mishap)
    tick = 0
    while len(log.parts) < 2:
        add(log, [tick := tick + 1])
    add(log, [tick + 1])
    log.close()
    assert "logger" in log.problem
    resumed = read_log(log.parts[1])
    assert resumed.events[0].name == "gap"
    assert resumed["tick"][-1] == tick + 1


def test_small_parts_wait_for_a_slow_logger_and_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MAX_BACKLOG_BYTES", 4_000_000)
    log = opened(tmp_path / "run.mcap", rotation=Rotation(1e-4))
    os.kill(log._feed._process.pid, signal.SIGSTOP)
    log.policy(bytes(1_000_000), {})
    for tick in range(20):
        add(log, [tick])
        log.flush()
    os.kill(log._feed._process.pid, signal.SIGCONT)
    log.close()
    assert log.failure is None
    assert sum(len(read_log(part)) for part in log.parts) == 20


def test_a_stall_is_the_loggers_and_not_a_pause_of_the_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "STALL_S", 0.0)
    log = opened(tmp_path / "run.mcap")
    os.kill(log._feed._process.pid, signal.SIGSTOP)
    log.policy(bytes(3_000_000), {})
    assert log.problem is None
    log.flush()
    log.flush()
    assert "stalled" in log.problem
    os.kill(log._feed._process.pid, signal.SIGCONT)
    log.sync()
    log.flush()
    assert log.problem is None
    log.close()
