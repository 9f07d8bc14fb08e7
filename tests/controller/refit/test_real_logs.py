"""Logs of five physical rigs, which other people published. docs/refit.md credits them."""

from pathlib import Path

import numpy as np
import pytest

from controller.refit.fitfile import load_model
from controller.refit.forecast import forecast
from controller.refit.pipeline import refit
from controller.refit.text import describe
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.system import System

LOGS = Path(__file__).parents[4] / "shared" / "real-logs"
pytestmark = pytest.mark.skipif(not LOGS.is_dir(), reason="../shared/real-logs is absent")


def fitted(name, *columns, rig=None):
    return refit([LOGS / name], load_rig(rig) if rig else None, columns)


def test_a_swing_up_that_ends_in_closed_loop_balance():
    report = fitted("labcontrole_cartpole/dados_esp32_20260323_SwingUp.csv", "action=u:12").report
    physical = report["physical"]
    assert physical["omega2"] == pytest.approx(36.9, rel=0.03)
    assert physical["gain"] == pytest.approx(7, rel=0.15)
    assert physical["drag"] == pytest.approx(13, rel=0.15)
    assert report["linear"]["unstable_rate_per_s"] == pytest.approx(36.9**0.5, rel=0.05)
    assert report["linear"]["B"][2][0] > 0 > report["linear"]["B"][3][0]
    assert "0 when the pole hangs" in describe(report)


def test_an_action_that_never_varies_gives_no_b():
    report = fitted("labcontrole_cartpole/dados_16032026_senoide_A150_F1_D2500.csv").report
    assert report["linear"]["B"] is None
    assert report["physical"]["gain"] is None
    assert "never varies" in report["unidentified"]["B"]
    assert report["physical"]["omega2"] == pytest.approx(36.9, rel=0.03)


def test_a_file_with_no_header_and_no_action():
    name = "labcontrole_cartpole/dados_degrau_I200_D200_191254.csv"
    with pytest.raises(SwingupError, match=r"(?s)0\.234  0\.244.*An action column is needed"):
        fitted(name)
    report = fitted(name, "time=1", "theta=2:deg", "x=4").report
    assert report["linear"]["B"] is None
    assert "An action column is needed" in report["unidentified"]["B"]
    assert report["physical"]["omega2"] == pytest.approx(42.2, rel=0.02)  # by its zero crossings


def test_a_fit_to_one_run_predicts_another(tmp_path):
    results = [fitted(f"ini_cartpole/Experiment-{n}.csv", rig="cartpole") for n in (956, 0)]
    for result, other in zip(results, results[::-1], strict=True):
        assert result.report["physical"]["omega2"] == pytest.approx(37.25, rel=0.05)
        assert result.report["tick_s"] == pytest.approx(0.0203, abs=1e-4)
        assert "0 when the pole is upright, and falls" in describe(result.report)
        fit, motion = result.physical, other.physical.motion
        ahead = forecast(fit.plant, fit.values, motion, np.ones(len(motion.time_s), dtype=bool))
        assert np.all(ahead.errors[:, -1].std(axis=0) < 0.2 * ahead.changes.std(axis=0))
    results[0].file.save(tmp_path / "model.json")
    rig = load_rig("cartpole")
    assert System(rig, load_model(tmp_path / "model.json", rig)).model.tick_s == 0.01


def test_joined_runs_of_steady_pwm_give_the_dead_zone():
    report = fitted("pendule_pi/logged_motion_no_offsets.csv", "action=pwm:255").report
    assert report["trajectories"] == 42
    assert report["physical"]["omega2"] == pytest.approx(21.76, rel=0.03)
    assert 16 <= 255 * report["physical"]["breakaway"] <= 17.5
    assert report["delay_s"] is None  # the action never changes within a run


@pytest.mark.parametrize("columns", [(), ("theta=angle:4000",)])
def test_free_swings_in_counts(columns):
    report = fitted("pendule_pi/logged_angles.csv", *columns).report
    assert report["plant"] == "pendulum"
    assert report["physical"]["omega2"] == pytest.approx(21.76, rel=0.03)
    assert report["linear"]["B"] is None


@pytest.mark.parametrize("rig", [None, "pendulum"])
def test_a_pendulum_that_was_pushed_by_hand(rig):
    report = fitted("dfki_pendulum/energy_shaping_data_measured.csv", rig=rig).report
    assert report["physical"]["omega2"] == pytest.approx(20.3, rel=0.05)


def test_a_furuta_with_an_unsteady_clock():
    report = fitted("ferrolho_furuta/policy_working_balance.npz").report
    assert report["plant"] == "furuta-stepper"
    # Its authors measured about 14 ms, and 12.52 rad/s for small swings.
    physical = report["physical"]
    assert report["delay_s"] == pytest.approx(0.014, abs=3 * report["delay_error_s"])
    assert report["delay_s"] == pytest.approx(0.014, abs=0.003)
    assert physical["omega2"] == pytest.approx(12.52**2, rel=0.03)
    assert physical["errors"]["gain"] > 0.03 * physical["gain"]
    assert "widened" in " ".join(report["notes"])
