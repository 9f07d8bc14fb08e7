import math

import numpy as np
import pytest

from controller.daemon.session import FaultError, Session
from controller.logs.reader import read_log
from hardware.errors import SwingupError
from hardware.rig import LinkError
from sim.board_truth import read_truth
from sim.rigfile import load_rig
from sim.serve import simulator

RIG = load_rig("cartpole")


@pytest.fixture(scope="module")
def address():
    with simulator(RIG, lockstep=True) as address:
        yield address


def shake(session, ticks):
    for tick in range(ticks):
        sample = session.read()
        session.write([0.8 * math.cos(tick / 5) - 3 * sample.positions[0]])


def test_nothing_is_driven_before_arming_and_a_stop_is_ramped(address, tmp_path):
    with Session(RIG, address, tmp_path) as session:
        session.read()
        assert session.write([1.0]) == [0.0]
        session.arm()
        for _ in range(5):
            session.read()
            assert session.write([7.0]) == [1.0]
    log = read_log(session.log.path)
    assert log["requested"][1:6, 0].tolist() == [7.0] * 5
    assert log["command"][6:, 0] == pytest.approx(np.arange(9, 0, -1) / 10)
    assert log["applied"][1 + log.echo_ticks :, 0] == pytest.approx(
        log["command"][1 : -log.echo_ticks, 0], abs=1e-4
    )
    assert [event.name for event in log.events] == ["connected", "armed", "stopped"]


def test_an_exception_cuts_the_drive_at_once(address, tmp_path):
    with pytest.raises(ZeroDivisionError), Session(RIG, address, tmp_path) as session:
        session.arm()
        session.read()
        session.write([1.0])
        raise ZeroDivisionError
    assert len(read_log(session.log.path)) == 1
    with Session(RIG, address, tmp_path) as session:
        assert not session.read().armed


def test_an_action_that_is_not_finite_is_a_fault_until_armed_again(address, tmp_path):
    with Session(RIG, address, tmp_path) as session:
        session.arm()
        session.read()
        with pytest.raises(FaultError, match="bad_action"):
            session.write([math.nan])
        shake(session, 3)
        assert not session.read().armed
        session.arm()
        assert session.read().armed
        assert session.fault is None


def test_dither_is_seeded_and_logged_and_the_dead_zone_is_stepped_over(address, tmp_path):
    model = RIG.model().model_copy(update={"dead_zone": 0.2})
    logs = []
    for _ in range(2):
        with Session(RIG, address, tmp_path, model, dither=0.05, seed=4) as session:
            session.arm()
            for _ in range(20):
                session.read()
                session.write([0.0])
        logs.append(read_log(session.log.path))
    assert set(logs[0]["dither"][:, 0]) == {-0.05, 0.05}
    assert np.array_equal(logs[0]["dither"], logs[1]["dither"])
    assert logs[0]["command"] == pytest.approx(np.sign(logs[0]["dither"]) * (0.2 + 0.8 * 0.05))


@pytest.mark.parametrize(
    ("mishap", "name"),
    [
        ("freeze:0.5", "sensor_frozen"),
        ("freeze-motor:0.5", "sensor_frozen"),
        ("jump:0.5", "sensor_jump"),
        ("button:0.5", "stop_button"),
        ("reboot:0.5", "link_lost"),
    ],
)
def test_a_mishap_ends_in_a_safe_drive_and_a_named_fault(tmp_path, mishap, name):
    with (
        simulator(RIG, lockstep=True, faults=[mishap], truth=tmp_path / "truth.npz") as address,
        Session(RIG, address, tmp_path) as session,
    ):
        session.arm()
        with pytest.raises((FaultError, LinkError)):
            shake(session, 200)
        assert (session.fault.name, session.armed) == (name, False)
        if name == "link_lost":
            session.reconnect()
        shake(session, 10)
    truth = read_truth(tmp_path / "truth.npz")
    assert not truth.applied[-5:].any()
    assert not truth.ticks_at_stop
    faults = [e.details["fault"] for e in read_log(session.log.path).events if e.name == "fault"]
    assert faults == [name]


def test_a_failed_connection_leaves_no_log(tmp_path):
    with pytest.raises(SwingupError):
        Session(RIG, str(tmp_path / "no-such-port"), tmp_path)
    assert not list(tmp_path.iterdir())
