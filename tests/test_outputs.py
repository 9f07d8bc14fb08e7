"""A slip in an output's name costs the user no file."""

import pytest

from controller import load_policy
from controller.daemon.run import run
from sim.presets import PRESETS
from sim.serve import simulator
from tests.commands import swingup_error, swingup_json


@pytest.fixture(scope="module")
def log(policy_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("outputs") / "run.mcap"
    with simulator("pendulum", lockstep=True) as address:
        run(load_policy(policy_file("pendulum")), address, 4, path, quiet=True)
    return path


@pytest.mark.parametrize(
    "command",
    [
        "train rig.toml --out",
        "learn rig.toml --connect lines:no-port --out",
        "sim rig.toml --truth",
        "export LOG --out",
        "report LOG --out",
        "refit LOG --out",
    ],
)
def test_a_rig_file_is_never_replaced(command, log, tmp_path):
    (tmp_path / "rig.toml").write_bytes(text := PRESETS["pendulum"].read_bytes())
    arguments = [log if word == "LOG" else word for word in command.split()]
    assert "exists and is no" in swingup_error(*arguments, "rig.toml", cwd=tmp_path)
    assert (tmp_path / "rig.toml").read_bytes() == text


@pytest.mark.parametrize("command", ["train pendulum", "export LOG", "refit LOG"])
def test_its_own_kind_is_replaced_under_any_name(command, log, tmp_path):
    arguments, out = [log if word == "LOG" else word for word in command.split()], tmp_path / "mine"
    swingup_json(*arguments, "--out", out)
    first = out.stat().st_ino
    swingup_json(*arguments, "--out", out)
    assert out.stat().st_ino != first
