from functools import partial

import numpy as np
import pytest

from controller.episodes.episode import Episode
from controller.evaluation import prediction
from controller.evaluation.prediction import Experience
from controller.value.features import Features, Space
from hardware.errors import SwingupError
from tests.textbook import HIT, STICK, WALK, Blackjack, play, walk, walk_state, walk_values

ONE_CELL = Features("tiles", Space((1.0,)), 1)


def in_one_cell(rewards, terminated):
    return Episode(np.zeros((len(rewards) + 1, 1)), np.array(rewards, float), terminated)


def test_blackjack_usable_ace_13_against_a_2():
    env, count = Blackjack(seed=0), 100_000
    twenty = Blackjack.state(20, 2, True)[0]
    episodes = [
        play(env, lambda s: STICK if s[0] >= twenty else HIT, env.deal(13, 2, True))
        for _ in range(count)
    ]
    data, state = Experience(episodes, env.table, env.gamma), env.state(13, 2, True)
    for method in (prediction.first_visit_mc, prediction.every_visit_mc, prediction.least_squares):
        value = env.table.values(method(data), state)[0]
        assert value == pytest.approx(-0.2772, abs=3 * 0.94 / count**0.5)


@pytest.fixture(scope="module")
def walks():
    random = np.random.default_rng(0)
    return [walk(start, random) for start in random.integers(1, 1001, 8000)]


@pytest.fixture(scope="module")
def exact():
    values = walk_values()
    assert values[0] == pytest.approx(-0.92196, abs=1e-5)
    return values


@pytest.mark.parametrize(
    ("method", "features", "error"),
    [
        (prediction.first_visit_mc, Features("tiles", WALK, 100), 0.03),
        (prediction.every_visit_mc, Features("tiles", WALK, 100), 0.04),
        (partial(prediction.td0, step=0.01, passes=3), Features("tiles", WALK, 100), 0.03),
        (
            partial(prediction.every_visit_mc, step=2e-5, passes=10),
            Features("fourier", WALK, 5),
            0.05,
        ),
        (partial(prediction.td0, step=0.002, passes=3), Features("tiles", WALK, 10, 8), 0.03),
        (partial(prediction.replay, step=0.002, passes=3), Features("tiles", WALK, 10, 8), 0.03),
        (prediction.least_squares, Features("polynomial", WALK, 5), 0.015),
    ],
)
def test_the_1000_state_walk(walks, exact, method, features, error):
    theta = method(Experience(walks, features, gamma=1.0))
    values = features.values(theta, walk_state(np.arange(1, 1001)))
    assert np.sqrt(np.mean((values - exact) ** 2)) < error
    assert values[0] == pytest.approx(-0.92196, abs=2.5 * error)


@pytest.mark.parametrize(
    "method",
    [
        prediction.first_visit_mc,
        prediction.every_visit_mc,
        partial(prediction.td0, step=0.1, passes=200),
        partial(prediction.replay, step=0.1, passes=200),
        prediction.least_squares,
    ],
)
def test_a_cut_is_not_an_end(method):
    cut, ended = (Experience([in_one_cell([-1] * 12, end)], ONE_CELL, 0.9) for end in (False, True))
    assert method(cut)[0] == pytest.approx(-1 / (1 - 0.9), rel=1e-3)
    assert method(ended)[0] > -7.5


def test_monte_carlo_refuses_runs_that_show_too_little():
    with pytest.raises(SwingupError, match="Record for longer"):
        prediction.first_visit_mc(Experience([in_one_cell([-1] * 3, False)], ONE_CELL, 0.9))


def test_first_and_every_visit_differ_as_defined():
    data = Experience([in_one_cell([1, 1, 1], True), in_one_cell([5], True)], ONE_CELL, 1.0)
    assert prediction.first_visit_mc(data)[0] == pytest.approx((3 + 5) / 2)
    assert prediction.every_visit_mc(data)[0] == pytest.approx((3 + 2 + 1 + 5) / 4)


def test_a_constant_step_forgets():
    data = Experience([in_one_cell([r], True) for r in [0] * 50 + [1] * 50], ONE_CELL, 1.0)
    assert prediction.first_visit_mc(data)[0] == pytest.approx(0.5)
    assert prediction.first_visit_mc(data, step=0.1)[0] == pytest.approx(1 - 0.9**50)
