import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.linear_plants import cost_ratios, matrices
from controller import load_policy
from controller.policy.file import policy_from_bytes
from controller.policy.policy import Policy
from controller.solvers.fitted import Diverged, Fitted
from controller.solvers.grid import Grid
from controller.solvers.model_free import ExploringStarts, MonteCarlo, Sarsa
from controller.training.train import solver_named, train
from hardware.errors import SwingupError
from sim.rigfile import load_rig, rig_from_dict
from sim.system import System
from tests.commands import swingup_error, swingup_json

PENDULUM = System(load_rig("pendulum"))
QUADRATIC = """
import numpy as np

def features(s):
    return [1.0, *np.outer(s, s)[np.triu_indices(len(s))]]
"""


def quietly(done):
    pass


def riccati(system):
    """V(s) = −sᵀPs − constant, and a = −Ks."""
    A, B, Q, R = matrices(system.rig)
    gamma, h = system.task.gamma, system.tick_s
    P = solve_discrete_are(gamma**0.5 * A, gamma**0.5 * B, h * Q, h * R)
    K = np.linalg.solve(h * R + gamma * B.T @ P @ B, gamma * B.T @ P @ A)
    return P, K, gamma / (1 - gamma) * np.diag(P) @ np.square(system.model.process_noise)


@pytest.mark.parametrize(
    "solver",
    [
        Grid(),
        Fitted(),
        Fitted(features="fourier"),
        Fitted(regressor=KNeighborsRegressor(), samples=1500, iterations=50),
        ExploringStarts(),
        MonteCarlo(),
        Sarsa(),
    ],
    ids=["grid", "tiles", "fourier", "neighbours", "mc-es", "mc", "sarsa"],
)
def test_each_method_swings_the_pendulum_up(solver):
    policy, trial = train(PENDULUM, solver)
    assert trial.swing_up_s < 3.0
    loaded = policy_from_bytes(policy.to_bytes(), "policy", PENDULUM.rig)
    assert loaded.act([2.0, 1.0]) == policy.act([2.0, 1.0])


@pytest.mark.parametrize("name", ["car", "helicopter"])
def test_quadratic_features_reach_the_riccati_solution(name):
    system = System(load_rig(name))
    policy, (P, K, constant) = train(system, Fitted()).policy, riccati(system)
    for s in np.random.default_rng(0).uniform(-0.05, 0.05, (10, len(P))) * system.task.extent:
        assert policy.act(s) == pytest.approx(-K @ s, abs=1e-3)
        assert policy.value(s) == pytest.approx(-s @ P @ s - constant, rel=0.01)
    assert policy.function.report["bellman_error"] < 1e-3 * policy.function.report["value_spread"]


def test_the_grid_approaches_the_riccati_solution():
    states = {"x": {"range": 1.0, "detail": 1.0}}
    data = {"name": "leak", "plant": "linear", "tick_s": 0.1, "states": states}
    data |= {"physics": {"A": [[0.95]], "B": [[0.1]]}, "actions": {"push": {"cost": 2.0}}}
    data |= {"noise": {"process": {"x": 0.1}}, "task": {"levels": 41, "horizon_s": 2.0}}
    system = System(rig_from_dict(data, "leak"))
    policy, (P, _, constant) = Policy(system, Grid()(system, quietly)), riccati(system)
    assert policy.value([0.6]) == pytest.approx(-0.36 * P[0, 0] - constant, rel=0.02)


@pytest.mark.parametrize("name", ["car", "helicopter"])
def test_logged_refitted_and_flown_within_5_percent_of_lqr(name, tmp_path):
    assert cost_ratios(name, [0], tmp_path) == pytest.approx([1.0], abs=0.05)


def test_own_features_leave_no_code_in_the_policy(tmp_path):
    (tmp_path / "mine.py").write_text(QUADRATIC)
    arguments = "train", "car", "--features", "mine.py", "--samples", 200
    assert swingup_json(*arguments, cwd=tmp_path)["copy_error"] < 1e-6
    (tmp_path / "mine.py").unlink()
    policy, s = load_policy(tmp_path / "policy.npz"), np.full(6, 0.01)
    assert policy.act(s) == pytest.approx(-riccati(policy.system)[1] @ s, abs=1e-3)


def test_divergence_is_explained_and_never_saved(tmp_path):
    out = tmp_path / "policy.npz"
    out.write_text("the last good one")
    options = "--method", "fitted", "--features", "polynomial", "--order", 4, "--out", out
    assert "diverged" in swingup_error("train", "pendulum", *options)
    assert out.read_text() == "the last good one"
    with pytest.raises(Diverged, match="overshoots"):
        train(PENDULUM, Fitted(features="polynomial", order=8))


def test_a_ridge_shrinks_theta():
    loose, tight = (
        Fitted(features="fourier", ridge=ridge, iterations=20)(PENDULUM, quietly).theta
        for ridge in (0.0, 1000.0)
    )
    assert np.linalg.norm(tight) < 0.5 * np.linalg.norm(loose)


def test_sarsa_resumes_where_it_stopped(tmp_path):
    train(PENDULUM, Sarsa(episodes=300)).policy.save(tmp_path / "q.npz")
    assert train(PENDULUM, Sarsa(episodes=1, step=0.01, resume=tmp_path / "q.npz")).trial.passed
    with pytest.raises(SwingupError, match=r"not saved.*more --episodes"):
        train(PENDULUM, Sarsa(episodes=1, step=0.01))


@pytest.mark.parametrize(
    ("rig", "method", "settings", "message"),
    [
        ("cartpole", "grid", {"nodes": [200]}, r"200 × 200 × 200 × 200 nodes.* take [\d,]+ GB"),
        ("helicopter", "grid", {}, "would take .* GB"),
        ("pendulum", "grid", {"nodes": [9, 9, 9]}, "one for each of theta, theta_dot"),
        ("pendulum", "fitted", {"samples": 10**9}, "would take .* GB"),
        ("helicopter", "fitted", {"features": "fourier", "order": 9}, "would take .* GB"),
        ("pendulum", "fitted", {"features": "waves"}, "choose polynomial, fourier, tiles"),
        ("pendulum", "fitted", {"features": "absent.py"}, "no features file"),
        ("pendulum", "fitted", {"features": lambda s: [np.nan]}, "NaN"),
        ("pendulum", "fitted", {"features": lambda s: s[5]}, "IndexError"),
        ("pendulum", "fitted", {"regressor": LogisticRegression()}, "not a scikit-learn regressor"),
        ("pendulum", "sarsa", {"epsilon": 2}, "epsilon"),
        ("pendulum", "spline", {"episodes": 2}, "--episodes does not apply"),
        ("pendulum", "magic", {}, "Choose spline, riccati, grid"),
        ("pendulum", "riccati", {}, "needs a linear plant"),
    ],
)
def test_bad_settings_are_refused_by_name(rig, method, settings, message):
    with pytest.raises(SwingupError, match=message):
        train(System(load_rig(rig)), solver_named(method, settings))
