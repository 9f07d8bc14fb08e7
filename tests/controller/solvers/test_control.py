import numpy as np
import pytest

from controller.episodes.episode import Step
from controller.solvers.control import Q, monte_carlo, sarsa
from controller.value.features import Features, Space
from tests.textbook import Blackjack, MountainCar


@pytest.mark.parametrize("seed", [0, 1])
def test_sarsa_on_mountain_car(seed):
    env, q = MountainCar(seed), Q(MountainCar.tiles, actions=1, levels=3, seed=seed)
    steps = [len(sarsa(env, q, epsilon=0.0, step=0.5)) for _ in range(500)]
    assert steps[0] > 400
    assert np.mean(steps[-20:]) < 150


@pytest.mark.parametrize(("epsilon", "exploring_start"), [(0.0, True), (0.2, False)])
def test_monte_carlo_finds_the_clear_cases_of_blackjack(epsilon, exploring_start):
    env, q = Blackjack(seed=0), Q(Blackjack.table, actions=1, levels=2)
    for _ in range(100_000):
        monte_carlo(env, q, epsilon, step=0.0, exploring_start=exploring_start)

    def hits(*hand):
        return q.choose(env.state(*hand)).action[0] > 0

    assert not any(hits(total, dealer, False) for total in (19, 20, 21) for dealer in range(1, 11))
    assert all(hits(total, dealer, True) for total in (12, 13) for dealer in (7, 8, 9))
    assert hits(12, 7, False) and not hits(16, 5, False)


class CutAfterOneStep:
    gamma = 0.9

    def reset(self, anywhere=False):
        return np.zeros(1)

    def step(self, action):
        return Step(np.zeros(1), -1.0, False, True)


@pytest.mark.parametrize("method", [sarsa, monte_carlo])
def test_a_time_limit_is_not_an_end(method):
    q = Q(Features("tiles", Space((1.0,)), 1), actions=1, levels=2)
    for _ in range(1000):
        method(CutAfterOneStep(), q, epsilon=0.0, step=0.5)
    assert q.choose(np.zeros(1)).value == pytest.approx(-10.0)
