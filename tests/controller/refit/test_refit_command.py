"""The daemon's own logs, through `swingup refit`, to `train --model` and `sim --model`."""

import json

import numpy as np
import pytest

from controller import load_policy
from controller.daemon.run import run
from controller.daemon.session import Session
from controller.logs.export import export_csv
from controller.logs.reader import read_log
from controller.refit.fitfile import FitFile, load_model
from controller.refit.outputs import check_outputs, write_outputs
from controller.refit.pipeline import refit
from controller.refit.text import describe
from controller.training.train import train
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.serve import simulator
from sim.system import System
from tests.commands import swingup_error, swingup_json

RIG = load_rig("cartpole")
TRUTH = System(RIG).linearised()


@pytest.fixture(scope="module")
def log(tmp_path_factory, policy_file):
    """A minute of balancing and nothing else, with default noise and delay."""
    path = tmp_path_factory.mktemp("refit") / "balance.mcap"
    with simulator("cartpole", lockstep=True, seed=5, start="upright") as address:
        run(load_policy(policy_file("cartpole")), address, seconds=60, log=path, quiet=True)
    return path


@pytest.fixture(scope="module")
def report(log):
    return swingup_json("refit", log, "--out", "model.json", "--plot", "fit.png", cwd=log.parent)


def test_balancing_gives_the_true_linearisation_within_the_stated_errors(report):
    linear = report["linear"]
    for name in "AB":
        misses = np.abs(np.array(linear[name]) - getattr(TRUTH, name))
        assert np.all(misses <= 3.5 * np.array(linear[f"{name}_error"]) + 1e-9)
    assert np.all(np.array(linear["B_error"]) < 0.05 * np.abs(TRUTH.B))
    true_rate = np.log(np.abs(np.linalg.eigvals(TRUTH.A)).max()) / RIG.tick_s
    assert linear["unstable_rate_per_s"] == pytest.approx(true_rate, rel=0.05)
    assert linear["sigma_by_state"] == pytest.approx(RIG.model().process_noise, rel=0.25)
    assert report["delay_s"] == pytest.approx(0.01)
    assert report["held_out"]["one_tick"]["theta"] < np.pi / 1200


def test_what_is_not_identified_has_advice_and_no_number(report):
    missing = {name for name, value in report["physical"].items() if value is None}
    assert missing
    assert missing == set(report["unidentified"])
    assert "Record" in describe(report)


def test_the_plot_is_a_picture(report, log):
    assert (log.parent / report["plot"]).read_bytes().startswith(b"\x89PNG")


def test_an_export_gives_the_logs_result(report, log, tmp_path):
    export_csv(read_log(log), tmp_path / "run.csv")
    again = refit([tmp_path / "run.csv"]).report
    assert again["delay_s"] == pytest.approx(0.01)
    assert again["physical"]["omega2"] == pytest.approx(report["physical"]["omega2"], rel=0.005)


@pytest.mark.parametrize(("linear", "start"), [(False, "hanging"), (True, "upright")])
def test_a_policy_trained_on_the_model_balances_the_true_rig(report, log, linear, start):
    model = load_model(log.parent / "model.json", RIG, linear)
    assert (model.linear is not None) == linear
    policy = train(System(RIG, model)).policy
    options = {"start": start} if linear else {}
    with simulator("cartpole", lockstep=True, seed=1, **options) as address:
        done = run(policy, address, seconds=8, log=log.parent / f"{start}.mcap", quiet=True)
    assert done.outcome.balanced


def test_a_linear_plant_with_several_actions(tmp_path):
    rig, random = load_rig("car"), np.random.default_rng(0)
    with (
        simulator("car", lockstep=True, seed=1) as address,
        Session(rig, address, log=tmp_path / "car.mcap") as session,
    ):
        session.arm()
        for _ in range(150):
            session.read()
            session.write(random.uniform(-0.3, 0.3, 2).tolist())
        session.stop()
    export_csv(read_log(tmp_path / "car.mcap"), tmp_path / "car.csv")
    for name in ("car.csv", "car.mcap"):
        result, truth = refit([tmp_path / name]), rig.model()
        linear = result.report["linear"]
        assert result.report["delay_s"] == pytest.approx(truth.delay_s)
        for key in "AB":
            misses = np.abs(np.array(linear[key]) - getattr(truth.linear, key))
            assert np.all(misses <= 4.5 * np.array(linear[f"{key}_error"]))
        result.file.save(tmp_path / "car.json")
        assert System(rig, load_model(tmp_path / "car.json", rig)).action_count == 2


def test_a_log_is_never_overwritten(log):
    assert "never overwritten" in swingup_error("refit", log, "--out", log)


def test_a_recording_named_as_the_output_by_a_slip_is_kept(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text("time,theta\n0,1\n")
    with pytest.raises(SwingupError, match="is no model file"):
        check_outputs([second], first, None)


def test_a_log_of_another_plant_is_refused(log):
    with pytest.raises(SwingupError, match="is a log of a cartpole"):
        refit([log], load_rig("pendulum"))


def test_half_a_model_does_not_replace_a_whole_one(tmp_path):
    path = tmp_path / "model.json"
    FitFile(plant="cartpole", states=RIG.plant.states, physical=RIG.model()).save(path)
    time_s = np.arange(400) * 0.01
    swing = np.column_stack([time_s, 0.05 * np.sin(6 * time_s)])
    np.savetxt(tmp_path / "swing.csv", swing, header="time theta")
    with pytest.raises(SwingupError, match="was kept"):
        write_outputs(refit([tmp_path / "swing.csv"]), path, None)
    assert load_model(path, RIG) == RIG.model()


def test_a_physical_model_follows_the_rigs_tick(tmp_path):
    FitFile(plant="cartpole", states=RIG.plant.states, physical=RIG.model()).save(tmp_path / "m")
    faster = RIG.model_copy(update={"tick_s": 0.0025})
    model = load_model(tmp_path / "m", faster)
    assert model.process_noise == pytest.approx(faster.model().process_noise)
    assert (model.tick_s, model.delay_ticks) == (0.0025, 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "cut short"),
        (lambda text: "[" * 100_000, "not a model file"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "Upgrade swingup"),
        (lambda text: json.dumps(json.loads(text) | {"physical": None}), "no whole model"),
        (lambda text: text.replace('"x"', '"arm"'), "is a model of arm"),
        (lambda text: text.replace('"omega2": ', '"omega2": -'), "can't be"),
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, change, message):
    path = tmp_path / "model.json"
    FitFile(plant="cartpole", states=RIG.plant.states, physical=RIG.model()).save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(SwingupError, match=message):
        load_model(path, RIG)
