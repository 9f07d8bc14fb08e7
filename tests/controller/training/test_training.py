import numpy as np
import pytest

from benchmarks.robustness import mismatched_rigs, share_up_within
from controller import load_policy
from controller.training.rollouts import rollout
from controller.training.train import train
from controller.training.trial import try_policy
from sim.rigfile import PRESETS, load_rig
from sim.system import System
from tests.commands import swingup_error, swingup_json


@pytest.mark.parametrize(
    "name", ["cartpole", "cartpole-stepper", "pendulum", "furuta", "furuta-stepper"]
)
def test_every_pole_preset_swings_up_a_hundred_times(policy_file, name):
    policy = load_policy(policy_file(name))
    trial = try_policy(policy, [policy.system] * 100, seed=1000)
    assert trial.successes == 100
    assert trial.wobble_deg <= 0.3
    assert trial.swing_up_s <= 2.7


def test_it_survives_a_rig_that_is_a_fifth_wrong(policy_file):
    policy = load_policy(policy_file("cartpole"))
    assert share_up_within(policy, mismatched_rigs(100, 0.2), 7.0) >= 0.9


def test_uncertainty_is_tried_and_kept():
    policy, trial = train(System(load_rig("cartpole")).with_uncertainty(0.2))
    assert policy.system.model.uncertainty["omega2"] == pytest.approx(36.9 * 0.2 / 3**0.5, rel=0.01)
    assert trial.passed
    assert share_up_within(policy, mismatched_rigs(100, 0.2), 7.0) >= 0.9


def test_a_linear_model_balances_the_real_plant_and_leaves_a_fallen_pole_alone():
    real = System(load_rig("cartpole"))
    model = real.model.model_copy(update={"linear": real.linearised(), "parameters": {}})
    policy = train(System(real.rig, model)).policy
    run = rollout(policy, 10.0, seed=0, truth=real, start=[0.05, 0.08, 0.0, 0.0])
    assert real.at_goal(run.states).all() and not run.hit_stop
    assert policy.act([0.0, np.pi, 0.0, 0.0]) == 0.0


def test_train_reports_its_trial(tmp_path):
    result = swingup_json("train", "pendulum", "--out", tmp_path / "p.npz")
    assert result["success_rate"] == 1.0
    assert 1.5 < result["swing_up_s"] < 2.5 and result["wobble_deg"] < 0.3
    assert load_policy(tmp_path / "p.npz").system.tick_s == 0.01


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("motor_force_n = 5.9", "motor_force_n = 0.2", "too weak"),
        ("delay_s = 0.01", "delay_s = 0.5", "delay"),
    ],
)
def test_a_failing_policy_says_why_and_replaces_nothing(tmp_path, old, new, why):
    (tmp_path / "rig.toml").write_text(PRESETS["cartpole"].read_text().replace(old, new))
    (tmp_path / "p.npz").write_bytes(b"old")
    assert why in swingup_error("train", "rig.toml", "--out", "p.npz", cwd=tmp_path)
    assert (tmp_path / "p.npz").read_bytes() == b"old"
