import numpy as np
import pytest

from benchmarks.public_tasks import RIGS, cartpole_score, pendulum_score
from controller import load_policy
from controller.training.train import train
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.serve import simulator
from sim.system import System
from tests.commands import swingup_json

RIG = """
plant = "ball.py"
tick_s = 0.02
[physics]
push = 2.0
[states]
x = { range = 1.0, start = 0.5, nodes = 41 }
v = { range = 2.0, measured = false, nodes = 41 }
"""
CODE = """
from pathlib import Path
Path(__file__).with_name("ran").touch()

def dynamics(s, a, p):
    return s[1], p[0] * a[0] + s[0]

def reward(s, a):
    return -(s[0] ** 2) - 0.01 * a[0] ** 2
"""


def rig_in(folder, code=CODE):
    (folder / "ball.py").write_text(code)
    (folder / "ball.toml").write_text(RIG)
    return folder / "ball.toml"


def test_a_user_plant_runs_through_the_daemon_and_its_files_never_run_its_code(tmp_path):
    rig, policy, log = rig_in(tmp_path), tmp_path / "p.npz", tmp_path / "run.mcap"
    swingup_json("train", rig, "--out", policy)
    with simulator(rig, lockstep=True) as address:
        arguments = "--policy", policy, "--connect", address, "--seconds", 6, "--log", log
        assert swingup_json("run", rig, *arguments)["balanced"]

    (tmp_path / "ran").unlink()
    alone = load_policy(policy)
    swingup_json("export", log, "--out", "run.csv", cwd=tmp_path)
    swingup_json("report", log, cwd=tmp_path)
    with pytest.raises(SwingupError, match="never runs code"):
        alone.system.step([0.0, 0.0], 0.0)
    states = np.random.default_rng(0).uniform(-0.3, 0.3, (50, 2))
    actions = [alone.act(state) for state in states]
    assert not (tmp_path / "ran").exists()

    named = load_policy(policy, load_rig(rig))
    np.testing.assert_allclose(actions, [named.act(state) for state in states], atol=1e-3)


def test_an_edit_takes_effect_at_once(tmp_path):
    before = System(load_rig(rig_in(tmp_path))).step([0.0, 0.0], 1.0)
    after = System(load_rig(rig_in(tmp_path, CODE.replace("p[0] *", "-p[0]*")))).step(
        [0.0, 0.0], 1.0
    )
    np.testing.assert_allclose(after, -before)
    assert before[1] > 0.0


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("def reward", "def prize", "must define reward"),
        ("def reward(s, a):", "def reward(s, a)", "line 8: expected"),
        ("return s[1], ", "return ", "2 numbers"),
        ("p[0]", "p[1]", r"line \d: IndexError"),
        ("p[0] *", "len(Path.cwd().parts) *", "can't be compiled"),
        ("def reward(s, a):", "def reward(s, a):\n    import math", "import at the top"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, named):
    with pytest.raises(SwingupError, match=named):
        System(load_rig(rig_in(tmp_path, CODE.replace(old, new)))).step([0.0, 0.0], 0.0)


def trained_and_reopened(name, folder):
    train(System(load_rig(RIGS / f"{name}.toml"))).policy.save(folder / "p.npz")
    return load_policy(folder / "p.npz")


def test_pendulum_v1(tmp_path):
    assert pendulum_score(trained_and_reopened("gym-pendulum", tmp_path).act) >= -133.5


def test_cartpole_v1(tmp_path):
    assert cartpole_score(trained_and_reopened("gym-cartpole", tmp_path).act, range(20)) == 500
