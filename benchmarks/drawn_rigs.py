"""Rigs that nothing was tuned to, drawn at random."""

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
        "physics": {"A": A.tolist(), "B": random.normal(0.0, 0.03, (states, actions)).tolist()},
        "noise": {"process": dict.fromkeys(names, 0.01)},
    }
    return rig_from_dict(data, "linear")
