import numpy as np
import pytest

from controller.logs.reader import read_log
from sim.board_truth import read_truth
from sim.serve import simulator
from tests.commands import swingup_json


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = swingup_json("demo", "--seconds", 8, cwd=folder)
    return result, folder / result["log"]


def test_the_demo_balances_logs_and_refits(demo):
    result, log = demo
    assert result["balanced"] is True
    assert np.abs(read_log(log)["estimate"][500:750, 1]).max() < 0.03
    assert result["refit"]["physical"]["omega2"] == pytest.approx(36.9, rel=0.02)


def test_a_refitted_linear_model_balances_the_simulator_from_near_upright(demo, tmp_path):
    model, policy, truth = (tmp_path / name for name in ("model.json", "p.npz", "truth.npz"))
    swingup_json("refit", demo[1], "--out", model)
    swingup_json("train", "cartpole", "--model", model, "--linear", "--out", policy)
    with simulator("cartpole", lockstep=True, start=(0.02, 0.06, 0, 0), truth=truth) as address:
        arguments = "--policy", policy, "--connect", address, "--seconds", 10
        assert swingup_json("run", "cartpole", *arguments, cwd=tmp_path)["balanced"]
    assert np.abs(read_truth(truth).states[:1000, 1]).max() < 0.1
