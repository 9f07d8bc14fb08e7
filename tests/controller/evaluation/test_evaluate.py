import pytest

from benchmarks.evaluate import record, with_longer_pole
from controller import load_policy
from controller.evaluation.estimators import METHODS, Estimate
from controller.evaluation.evaluate import evaluate_logs, evaluate_rollouts
from controller.evaluation.runs import episode_of, rows_driven, runs_in, runs_on
from controller.logs.reader import read_log
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.system import System
from tests.commands import swingup_error, swingup_json

RIG = load_rig("cartpole")
LONGER = with_longer_pole(RIG, 1.2)


@pytest.fixture(scope="module")
def policy(policy_file):
    return load_policy(policy_file("cartpole"))


@pytest.fixture(scope="module")
def unchanged_log(policy, tmp_path_factory):
    return record(policy, RIG, 1, tmp_path_factory.mktemp("logs"))


@pytest.mark.parametrize("name", ["cartpole", "pendulum"])
def test_rollouts_flag_only_the_longer_pole(policy_file, name):
    policy, rig = load_policy(policy_file(name)), load_rig(name)
    same = evaluate_rollouts(policy, System(rig), count=3)
    longer = evaluate_rollouts(policy, System(with_longer_pole(rig, 1.2)), count=3)
    assert same.broken == 0 and not same.refit
    assert longer.broken == len(longer.comparisons) and longer.refit


def test_the_command_flags_only_the_longer_pole(policy, unchanged_log, tmp_path):
    same = swingup_json("evaluate", unchanged_log, "--no-plot", cwd=tmp_path)
    assert not same["refit"] and same["realised"] == pytest.approx(same["promised"], rel=0.01)
    longer = swingup_json("evaluate", record(policy, LONGER, 1, tmp_path), cwd=tmp_path)
    assert longer["refit"] and longer["realised"] < longer["interval"][0]
    assert (tmp_path / "evaluation.png").read_bytes().startswith(b"\x89PNG")


def test_dither_lost_frames_and_a_cut_raise_no_alarm(policy, tmp_path):
    log = record(policy, RIG, 2, tmp_path, dither=0.05, loss=0.02, start=(0.0, 2.5, 0.0, 0.0))
    assert not evaluate_logs([log]).refit
    data = log.read_bytes()
    log.write_bytes(data[: len(data) - 640 * (read_log(log).layout.record.size + 35)])
    cut = evaluate_logs([log])
    assert cut.seconds < 2.5 and not cut.refit


def test_a_crash_is_an_end_and_is_flagged(policy, tmp_path):
    log = read_log(record(policy, RIG, 3, tmp_path, faults=["button:2"]))
    assert [run.crashed for run in runs_in(log, rows_driven(log, policy), policy.system)] == [False]
    runaway = policy.system.with_parameters(drag=0.0, gain=60.0)
    assert [run.crashed for run in runs_on(policy, runaway, 2)] == [True, True]
    crashed = evaluate_rollouts(policy, runaway, count=2).to_dict()
    assert crashed["refit"] and crashed["realised"] < 5 * crashed["promised"]


@pytest.mark.parametrize("method", METHODS)
def test_each_estimator_finds_the_realised_return(policy_file, method):
    policy = load_policy(policy_file("pendulum"))
    episodes = [episode_of(run, policy.system) for run in runs_on(policy, policy.system, 20)]
    discounted = [
        sum(r * policy.system.task.gamma**t for t, r in enumerate(e.rewards)) for e in episodes
    ]
    value_of = Estimate(method=method).fit(policy.system, episodes)
    estimate = value_of([episode.states[0] for episode in episodes]).mean()
    assert estimate == pytest.approx(sum(discounted) / len(discounted), rel=0.05)


def test_bad_requests_are_refused(policy_file, unchanged_log, tmp_path):
    with pytest.raises(SwingupError, match="did not run in these logs"):
        evaluate_logs([unchanged_log], policy=load_policy(policy_file("pendulum")))
    with pytest.raises(SwingupError, match="takes no features"):
        evaluate_logs([unchanged_log], Estimate(method="td0", features="tiles"))
    assert "choose one of" in swingup_error("evaluate", unchanged_log, "--method", "guess")
