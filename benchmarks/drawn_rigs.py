"""Rigs that nothing was tuned to, drawn at random."""

import json
from itertools import pairwise

import numpy as np

from sim.rigfile import load_rig, rig_from_dict


def around_preset(name, random, spread):
    """Each physical value and stepper setting is off by up to a factor of `spread`."""
    data = load_rig(name).to_dict()
    for table in "physics", "stepper":
        for key in data.get(table) or ():
            data[table][key] *= spread ** random.uniform(-1, 1)
    return rig_from_dict(data, name)


def linear_rig(states, actions, random):
    """About half of its modes grow."""
    names = [f"s{i}" for i in range(states)]
    A = np.eye(states) + random.normal(0.0, 0.03 / states**0.5, (states, states))
    data = {
        "name": "linear",
        "plant": "linear",
        "tick_s": 0.01,
        "states": {name: {"range": 1.0, "spread": 0.1} for name in names},
        "actions": {f"a{j}": {} for j in range(actions)},
        "physics": {"A": A.tolist(), "B": random.normal(0.0, 0.06, (states, actions)).tolist()},
        "noise": {"process": dict.fromkeys(names, 0.003)},
    }
    return rig_from_dict(data, "linear")


def chain_rig(states, folder):
    """The file of a user's plant: an unstable lean, pushed through a chain of lags."""
    chain = [*(f"s[{i}]" for i in range(2, states)), "a[0]"]
    push, lags = chain[0], [f"12.0 * ({ahead} - {lag})" for lag, ahead in pairwise(chain)]
    (folder / f"chain{states}.py").write_text(
        "import math\n"
        "def dynamics(s, a, p):\n"
        f"    return s[1], p[0] * math.sin(s[0]) + p[1] * {push}, {', '.join(lags)}\n"
        "def reward(s, a):\n"
        "    return -(s[0] ** 2) - 0.001 * a[0] ** 2\n"
    )
    tables = {"lean": {"range": 0.6, "start": 0.2}, "speed": {"range": 1.5, "tolerance": 0.5}}
    tables |= {f"lag{i}": {"range": 1.0, "tolerance": 1.0} for i in range(2, states)}
    data = {"plant": f"chain{states}.py", "tick_s": 0.02, "states": tables}
    data |= {"physics": {"fall": 1.5, "push": 2.0}, "noise": {"process": {"speed": 0.01}}}
    return write_rig(data, folder / f"chain{states}.toml")


def write_rig(data, path):
    """`data` is a rig's `to_dict()`."""

    def pairs(table):
        return [f"{key} = {text(value)}" for key, value in table.items() if value is not None]

    def text(value):
        return f"{{ {', '.join(pairs(value))} }}" if isinstance(value, dict) else json.dumps(value)

    path.write_text("\n".join(pairs(data)))
    return path
