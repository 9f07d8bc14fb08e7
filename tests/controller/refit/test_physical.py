import numpy as np
import pytest

from controller.refit.counts import within_count
from controller.refit.misfit import with_model_error
from controller.refit.motion import Trajectory, count_size
from controller.refit.physical import fit_rig
from hardware.errors import SwingupError
from tests.controller.refit.rigs import balance, probe, record, system_of


def assert_within_errors(fit, system, sigmas=4.0):
    truth = system.model.parameters | {"delay_s": system.model.delay_s}
    for name in set(truth) & set(fit.errors):
        assert abs(fit.values[name] - truth[name]) < sigmas * fit.errors[name], name


@pytest.mark.parametrize(
    "preset", ["cartpole", "cartpole-stepper", "pendulum", "furuta", "furuta-stepper"]
)
def test_three_seconds_of_probing_identify_each_plant(preset):
    system = system_of(preset)
    fit = fit_rig(system.rig.model_copy(update={"physics": None}), [probe(system, 3, seed=1)])
    assert fit.usable
    assert_within_errors(fit, system)
    for name in ("omega2", "gain"):
        assert fit.model.parameters[name] == pytest.approx(system.model.parameters[name], rel=0.03)
    assert fit.model.delay_s == system.model.delay_s


def test_standard_errors_are_the_size_of_the_real_errors():
    misses = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        mass, length, force = random.uniform([0.2, 0.2, 4.0], [1.2, 0.8, 10.0])
        physics = {
            "cart_mass_kg": mass,
            "motor_force_n": force,
            "cart_friction_n_s_per_m": force / random.uniform(0.5, 2.0),
            "cart_dry_friction_n": force * random.uniform(0.0, 0.1),
            "pole_centre_m": length / 2,
            "pole_inertia_kg_m2": 0.0691 * length**2 / 12,
        }
        system = system_of("cartpole", physics, delay_s=0.01 * (seed % 4))
        fit = fit_rig(system.rig, [probe(system, 2.5, seed)])
        assert fit.model.delay_s == pytest.approx(system.model.delay_s, abs=1e-3)
        truth = system.model.parameters
        misses += [(fit.values[n] - truth[n]) / fit.errors[n] for n in ("omega2", "gain", "drag")]
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.5


def test_balancing_within_a_count_or_two_gives_no_bias():
    system = system_of("cartpole-stepper")
    run = balance(system, 60, seed=1)
    assert run.positions[:, 1].std() < 1.5 * system.count_sizes[1]
    fit = fit_rig(system.rig, [run])
    assert_within_errors(fit, system, sigmas=3.0)
    assert fit.errors["damping"] < 0.3  # one pass of the filter finds about 1.2, for 0.036


def test_process_noise_is_kept_apart_from_sensor_noise():
    noise = {"process": {"x_dot": 0.03, "theta_dot": 0.2}, "sensor": {"x": 2e-4, "theta": 3e-3}}
    system = system_of("cartpole", noise=noise)
    model = fit_rig(system.rig, [probe(system, 30, seed=2)]).model
    assert model.process_noise == pytest.approx(system.model.process_noise, rel=0.25)
    assert model.sensor_noise == pytest.approx(system.model.sensor_noise, rel=0.1)


def test_dead_zone_dry_friction_and_angle_offset_are_told_apart():
    system = system_of("cartpole", dead_zone=0.12)
    run = probe(system, 15, seed=3, strength=0.6)
    fit = fit_rig(system.rig, [run._replace(positions=run.positions + np.array([0.0, 0.04]))])
    assert fit.model.dead_zone == pytest.approx(0.12, abs=0.01)
    assert fit.model.angle_offset == pytest.approx(0.04, abs=0.002)
    assert_within_errors(fit, system)


def test_a_delay_between_ticks_is_found():
    fine = system_of("cartpole", tick_s=0.002, delay_s=0.014)
    levels = np.repeat(np.random.default_rng(0).uniform(-0.5, 0.5, 100), 30)
    run = record(fine, lambda time_s, y: levels[round(time_s / 0.002)], 5, seed=0)
    fit = fit_rig(system_of("cartpole").rig, [Trajectory(*(column[::5] for column in run))])
    assert fit.model.delay_s == pytest.approx(0.014, abs=5e-4)


def test_glitches_missing_readings_and_a_jump_change_little():
    system = system_of("cartpole")
    first, second = probe(system, 5, seed=4), probe(system, 5, seed=5)
    positions = np.vstack([first.positions, second.positions])
    positions[50::97, 1] += 1.3
    positions[300, 0] = 1e6
    positions[700:705] = np.nan
    actions = np.vstack([first.actions, second.actions])
    fit = fit_rig(system.rig, [Trajectory(np.arange(1000) * 0.01, positions, actions)])
    for name in ("omega2", "gain", "drag"):
        assert fit.values[name] == pytest.approx(system.model.parameters[name], rel=0.03)


def test_errors_widen_to_cover_a_motor_that_lags():
    system = system_of("cartpole")
    fit = fit_rig(system.rig, [probe(system, 15, seed=1, lag=0.7)])
    assert abs(fit.values["gain"] - system.model.parameters["gain"]) > 10 * fit.errors["gain"]
    widened = with_model_error(fit)
    for name in ("omega2", "gain", "drag"):
        assert abs(fit.values[name] - system.model.parameters[name]) < 4 * widened.errors[name]


@pytest.mark.parametrize("drive", [probe, balance])
def test_errors_stay_as_they_are_where_the_model_is_right(drive):
    system = system_of("cartpole")
    fit = fit_rig(system.rig, [drive(system, 10, seed=1)])
    assert with_model_error(fit).errors == fit.errors


def test_a_free_swing_gives_omega2_and_no_gain():
    system = system_of("pendulum")
    fit = fit_rig(system.rig, [record(system, lambda *_: 0.0, 5, seed=0, start=[2.0, 0.0])])
    assert fit.values["omega2"] == pytest.approx(system.model.parameters["omega2"], rel=0.005)
    assert {"gain", "delay_s"} <= set(fit.unidentified)
    assert not fit.usable


def test_a_rig_at_rest_is_refused():
    still = Trajectory(np.arange(500) * 0.01, np.tile([0.0, np.pi], (500, 1)), np.ones((500, 1)))
    with pytest.raises(SwingupError, match="moves in only 0 samples"):
        fit_rig(system_of("cartpole").rig, [still])


@pytest.mark.parametrize(
    ("error", "size", "sd"), [(0.3, 1.0, 0.2), (-0.9, 1.0, 0.3), (2.0, 0.5, 1.0)]
)
def test_a_count_conditions_as_a_truncated_normal_does(error, size, sd):
    from scipy.stats import norm, truncnorm

    low, high = (error - size / 2) / sd, (error + size / 2) / sd
    mean, variance, cost, _ = within_count(error, size, sd)
    assert (mean, variance) == pytest.approx(truncnorm.stats(low, high, scale=sd))
    assert np.exp(-cost) * size == pytest.approx(norm.cdf(high) - norm.cdf(low))


def test_the_count_size_shows_through_rounding_and_not_in_noise():
    walk = np.cumsum(np.random.default_rng(0).normal(0, 0.01, 2000))
    size = np.pi / 1200
    assert count_size(np.round(np.rint(walk / size) * size, 5)) == pytest.approx(size, rel=0.01)
    assert count_size(walk) == 0.0
