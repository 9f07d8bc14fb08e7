import io
import json
import math
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller import load_policy
from controller.policy.file import policy_from_bytes
from controller.policy.policy import Policy
from controller.training.trial import try_policy
from controller.value.near_goal import NOWHERE
from hardware.errors import SwingupError
from sim.rigfile import load_rig

states = st.tuples(*(st.floats(-bound, bound) for bound in (0.25, 3.1, 0.45, 12.0)))


@pytest.fixture(scope="module")
def policy(policy_file):
    return load_policy(policy_file("cartpole"))


@given(states, st.integers(-5, 5))
def test_an_action_is_in_range_and_blind_to_whole_turns(policy, state, turns):
    action = policy.act(np.array(state))
    assert -1.0 <= action <= 1.0
    turned = np.add(state, [0.0, math.tau * turns, 0.0, 0.0])
    after = [
        policy.system.step(state, a, policy.system.task.hold_s)
        for a in (action, policy.act(turned))
    ]
    assert policy.value(after[0]) == pytest.approx(policy.value(after[1]), abs=1e-6)


def test_the_action_is_nearly_as_good_as_an_exhaustive_search(policy):
    # The exact piece maximises another V, and has tests of its own.
    policy = Policy(policy.system, replace(policy.function, near=NOWHERE))
    system, actions, regrets = policy.system, np.linspace(-1.0, 1.0, 201), []
    for state in np.random.default_rng(0).normal(0.0, [0.05, 0.1, 0.1, 0.5], (200, 4)):
        futures = policy.values(system.step([state] * 201, actions, system.task.hold_s))
        chosen = policy.value(system.step(state, policy.act(state), system.task.hold_s))
        regrets.append((futures.max() - chosen) / np.ptp(futures))
    assert np.percentile(regrets, 95) < 0.01


def test_the_cart_runs_under_a_leaning_pole(policy):
    assert policy.act([0, 0.03, 0, 0]) > 0.0 > policy.act([0, -0.03, 0, 0])


@pytest.mark.parametrize("state", [[0.0], [0.0] * 5, [0, math.nan, 0, 0], "abcd", 0.0, None])
def test_a_bad_state_is_refused(policy, state):
    with pytest.raises(SwingupError, match="x, theta, x_dot, theta_dot"):
        policy.act(state)


@pytest.mark.parametrize(
    ("rig", "named"),
    [
        (load_rig("pendulum"), "plant"),
        (load_rig("cartpole").model_copy(update={"tick_s": 0.005}), "tick"),
    ],
)
def test_a_policy_for_another_rig_is_refused(policy_file, rig, named):
    with pytest.raises(SwingupError, match=f"made for .* {named}"):
        load_policy(policy_file("cartpole"), rig)


def test_a_policy_for_a_longer_rail_is_refused(policy_file):
    rig = load_rig("cartpole")
    short = rig.axes | {"x": rig.axes["x"].model_copy(update={"limit": 0.2})}
    with pytest.raises(SwingupError, match=r"limit is 0\.2"):
        load_policy(policy_file("cartpole"), rig.model_copy(update={"axes": short}))


def altered(policy, header=None, **arrays):
    stored = dict(np.load(io.BytesIO(policy.to_bytes())))
    stored["header"] = np.bytes_(json.dumps(json.loads(stored["header"].item()) | (header or {})))
    np.savez(buffer := io.BytesIO(), **stored | arrays)
    return buffer.getvalue()


def test_damaged_and_foreign_files_are_refused(policy):
    whole, function = policy.to_bytes(), policy.function
    assert policy_from_bytes(altered(policy), "p").act([0, 0.01, 0, 0]) == policy.act(
        [0, 0.01, 0, 0]
    )
    for data, named in [
        (b"", "not a swingup policy"),
        (whole[: len(whole) // 2], "damaged"),
        (whole[:9999] + b"?!" + whole[10001:], "damaged"),
        (altered(policy, theta=np.array([print], dtype=object)), "damaged"),
        (altered(policy, theta=function.theta[:-1]), "damaged"),
        (altered(policy, theta=function.theta * np.nan), "damaged"),
        (altered(policy, layout=function.layout * 2), "damaged"),
        (altered(policy, near=function.near[:, :2]), "damaged"),
        (altered(policy, near=function.near * np.nan), "damaged"),
        (altered(policy, {"family": "os"}), "damaged"),
        (altered(policy, {"version": 2}), "Upgrade"),
    ]:
        with pytest.raises(SwingupError, match=named):
            policy_from_bytes(data, "p")


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(policy, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("theta.npy", bytes(2_000_000))
    monkeypatch.setattr("controller.policy.archive.MAX_POLICY_BYTES", 1_000_000)
    with pytest.raises(SwingupError, match="unpacks"):
        policy_from_bytes(buffer.getvalue(), "p")


def test_a_failed_save_leaves_the_old_file(policy, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "policy.npz").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(SwingupError, match="No space"):
        policy.save(path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [(path.name, b"old")]


def test_a_file_without_the_exact_piece_balances_on_its_splines(policy):
    stored = dict(np.load(io.BytesIO(policy.to_bytes())))
    del stored["near"]
    np.savez(buffer := io.BytesIO(), **stored)
    assert try_policy(policy_from_bytes(buffer.getvalue(), "p")).successes == 20
