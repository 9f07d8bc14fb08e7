import re

import numpy as np
import pytest

from controller import load_policy
from controller.daemon.run import run
from controller.daemon.session import FaultError, Session
from controller.logs.reader import read_log
from controller.logs.replay import replay
from controller.logs.writer import Rotation
from controller.policy.policy import Policy
from controller.view.report import write_report
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.serve import simulator
from tests.commands import swingup_json


@pytest.fixture(scope="module")
def runs(policy_file, tmp_path_factory):
    """A lossy, dithered run; its sequel in rotated parts; one that faults; one with no policy."""
    folder, policy = tmp_path_factory.mktemp("runs"), load_policy(policy_file("cartpole"))
    with simulator("cartpole", lockstep=True, loss=0.05, faults=["button:22:0.1"]) as address:
        whole = run(policy, address, 6, folder, dither=0.02, quiet=True)
        rotated = run(policy, address, 15, folder, rotation=Rotation(0.02), quiet=True)
        with pytest.raises(FaultError):
            run(policy, address, 5, folder / "faulted.mcap", quiet=True)
        rig = load_rig("cartpole").model_copy(update={"name": "<script>$x^$"})
        with Session(rig, address, folder / "bare.mcap") as session:
            for _ in range(5):
                session.read()
    return whole, rotated, folder


def test_the_same_policy_gives_the_same_actions_exactly(runs):
    whole, rotated, _ = runs
    assert whole.timing["missed"] > 0
    assert swingup_json("replay", whole.logs[0])["max_difference"] == 0
    assert len(rotated.logs) > 1
    for part in map(read_log, rotated.logs):
        if np.isfinite(part["value"]).any():
            result = replay(part)
            assert np.array_equal(result.replayed, part["requested"][np.isfinite(part["value"])])


def test_another_policy_shows_where_it_differs(runs, policy_file):
    policy = load_policy(policy_file("cartpole"))
    other = Policy(policy.system.with_parameters(gain=4.0), policy.function)
    result = replay(read_log(runs[0].logs[0]), other)
    found = result.to_dict()
    assert not found["identical"]
    assert found["max_difference"] == np.abs(result.logged - result.replayed).max()
    assert all(result.time[0] <= s["from_s"] <= s["to_s"] for s in found["stretches"])
    assert "by up to" in result.describe()


def test_a_report_stands_alone_and_agrees_with_the_run(runs):
    whole = runs[0]
    summary = swingup_json("report", whole.logs[0])
    page = whole.logs[0].with_suffix(".html").read_text()
    for key in ("balanced", "swing_up_s", "wobble_deg"):
        assert summary[key] == getattr(whole.outcome, key)
    assert summary["missed"] == whole.timing["missed"]
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"] * 3


def test_a_report_names_the_fault_and_its_remedy(runs, tmp_path):
    log = read_log(runs[2] / "faulted.mcap")
    summary = write_report(log, tmp_path / "report.html")
    assert (summary["faults"], summary["balanced"]) == (["stop_button"], False)
    assert log.events[-1].message[:20] in (tmp_path / "report.html").read_text()


def test_a_log_with_no_policy_has_a_report_and_no_replay(runs, tmp_path):
    log = read_log(runs[2] / "bare.mcap")
    assert write_report(log, tmp_path / "report.html")["ticks"] == 4
    assert "<script>" not in (tmp_path / "report.html").read_text()
    with pytest.raises(SwingupError, match="nothing to replay"):
        replay(log)
