import numpy as np
import pytest

from controller.refit.pipeline import refit
from hardware.errors import SwingupError

A = np.array([[0.95, 0.1, 0.0], [-0.2, 0.9, 0.05], [0.0, 0.1, 1.02]])
B = np.array([[0.1, 0.0], [0.0, 0.3], [0.2, -0.1]])
K = np.array([[0.0, 0.5, 1.5], [0.0, 0.3, -0.3]])
SIGMA = np.array([0.01, 0.02, 0.03])
FLAGS = ["p=p", "q=q", "r=r", "action=a1", "action=a2"]


def write(path, runs=20, ticks=200, dither=1.0, sensor=0.0, lag=0, restart_clock=True):
    random, rows = np.random.default_rng(0), []
    for run in range(runs):
        s, sent = random.normal(0, 1, 3), [np.zeros(2)] * lag
        for k in range(ticks):
            seen = s + sensor * random.normal(size=3)
            sent.append(-K @ seen * 0.5 + dither * random.normal(size=2))
            rows.append([0.02 * (k + run * ticks * (not restart_clock)), *seen, *sent[-1]])
            s = A @ s + B @ sent[-1 - lag] + SIGMA * random.normal(size=3)
    np.savetxt(path, rows, delimiter=",", header="time,p,q,r,a1,a2", comments="")
    return path


def assert_recovered(linear):
    misses = np.hstack(
        [(linear["A"] - A) / linear["A_error"], (linear["B"] - B) / linear["B_error"]]
    )
    assert np.abs(misses).max() < 4.0
    assert np.sqrt(np.mean(misses**2)) > 0.4


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("restart_clock", [True, False])
def test_a_known_system_is_recovered_and_never_across_a_reset(tmp_path, lag, restart_clock):
    log = write(tmp_path / "a.csv", lag=lag, restart_clock=restart_clock)
    report = refit([log], columns=FLAGS).report
    linear = report["linear"]
    assert linear["method"] == "least squares"
    assert_recovered(linear)
    assert linear["sigma_by_state"] == pytest.approx(SIGMA, rel=0.05)
    assert linear["sigma"] == pytest.approx(np.sqrt(np.mean(SIGMA**2)), rel=0.03)
    assert report["delay_s"] == pytest.approx(0.02 * lag)
    assert list(report["held_out"]["one_tick"].values()) == pytest.approx(SIGMA, rel=0.25)


def test_noisy_sensors_under_feedback_get_instruments(tmp_path):
    log = write(tmp_path / "a.csv", runs=60, dither=0.15, sensor=0.05)
    linear = refit([log], columns=FLAGS).report["linear"]
    assert linear["method"] == "instrumental variables"
    assert_recovered(linear)
    assert linear["sensor_noise"] == pytest.approx([0.05] * 3, rel=0.1)
    table = np.loadtxt(log, delimiter=",", skiprows=1).reshape(60, 200, 6)
    plain = np.linalg.lstsq(table[:, :-1, 1:].reshape(-1, 5), table[:, 1:, 1:4].reshape(-1, 3))[0]
    assert np.max(np.abs(plain.T[:, :3] - A) / linear["A_error"]) > 8.0


def test_pure_feedback_gives_no_numbers_and_asks_for_dither(tmp_path):
    report = refit([write(tmp_path / "a.csv", dither=0.0)], columns=FLAGS).report
    assert report["linear"]["A"] is None
    assert report["linear"]["B"] is None
    assert "dither" in report["unidentified"]["B"]


def test_a_plants_names_do_not_force_its_physics_on_a_linear_system(tmp_path):
    random = np.random.default_rng(1)
    big_a, big_b = 0.8 * np.eye(4) + random.normal(0, 0.05, (4, 4)), random.normal(0, 0.1, 4)
    s, rows = np.zeros(4), []
    for k, a in enumerate(random.normal(0, 2, 3000)):
        rows.append([0.01 * k, *s, a])
        s = big_a @ s + big_b * a + random.normal(0, 0.01, 4)
    header = "time,x,theta,x_dot,theta_dot,action"
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header=header, comments="")
    report = refit([tmp_path / "a.csv"]).report
    assert report["physical"] is None
    assert np.array(report["linear"]["A"]) == pytest.approx(big_a, abs=0.03)
    assert np.ravel(report["linear"]["B"]) == pytest.approx(big_b, abs=0.001)
    assert report["linear"]["sigma"] == pytest.approx(0.01, rel=0.03)


def test_too_few_steps_are_refused(tmp_path):
    with pytest.raises(SwingupError, match="need at least 18"):
        refit([write(tmp_path / "a.csv", runs=1, ticks=10)], columns=FLAGS)


def test_a_state_that_is_exact_but_rounded_needs_no_instruments(tmp_path):
    random, s, rows = np.random.default_rng(2), np.zeros(2), []
    for a in random.normal(0, 1, 3000):
        rows.append([*s, a])
        s = np.array(
            [s[0] + 0.1 * s[1], -0.1 * s[0] + 0.9 * s[1] + 0.1 * a + random.normal(0, 0.01)]
        )
    np.savetxt(tmp_path / "a.csv", rows, fmt="%.5f", header="p q u")
    report = refit([tmp_path / "a.csv"], columns=["p=p", "q=q"]).report
    assert report["linear"]["method"] == "least squares"
    assert np.ravel(report["linear"]["B"]) == pytest.approx([0.0, 0.1], abs=1e-3)
    assert report["delay_s"] is None  # there is no clock
