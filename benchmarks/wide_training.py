"""`swingup train` and a policy's calls, for each plant and method, on rigs drawn at random.

python -m benchmarks.wide_training [WORD]

Only the rows whose title holds WORD are run. Run it twice, so that compiled code is cached.
"""

import json
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from benchmarks.drawn_rigs import around_preset, chain_rig, linear_rig, write_rig
from benchmarks.processes import whole_process

POLES = "cartpole", "cartpole-stepper", "furuta", "furuta-stepper", "pendulum"
SEED, SPREAD = 41, 1.5
# For each method on a pendulum: what sets its size, the usual size, and ten times that.
SIZES = {
    "grid": ("--nodes", 201, 635),
    "fitted": ("--samples", 28_000, 280_000),
    "fitted --features fourier": ("--samples", 10_000, 100_000),
    "sarsa": ("--episodes", 900, 9000),
    "mc": ("--episodes", 3000, 30_000),
    "mc-es": ("--episodes", 12_000, 120_000),
}


def jobs(folder):
    random = np.random.default_rng(SEED)
    poles = {
        name: write_rig(around_preset(name, random, SPREAD).to_dict(), folder / f"{name}.toml")
        for name in POLES
    }
    for name, path in poles.items():
        yield name, [path]
    for states in 2, 3, 4, 5, 6:
        yield f"your own, {states} states", [chain_rig(states, folder)]
    for states, actions in (5, 2), (48, 16):
        data = linear_rig(states, actions, random).to_dict()
        yield f"linear, {states} states", [write_rig(data, folder / f"linear{states}.toml")]
    for method, (option, *sizes) in SIZES.items():
        for size in sizes:
            options = f"{method} {option} {size}"
            yield f"pendulum, `{options}`", [poles["pendulum"], "--method", *options.split()]
    yield "cartpole, `grid`", [poles["cartpole"], "--method", "grid"]


def calls(path, rig_path):
    """Milliseconds to load and to save; microseconds for `act`, and a row of `values`."""
    from controller import load_policy
    from sim.rigfile import load_rig

    def best(call, count=1):
        return min(timeit.repeat(call, number=1, repeat=3)) / count

    rig = load_rig(rig_path)
    policy = load_policy(path, rig)
    extent = np.array(policy.system.task.extent)
    states = np.random.default_rng(0).uniform(-0.3, 0.3, (100_000, len(extent))) * extent
    return [
        f"{1e3 * best(lambda: load_policy(path, rig)):.1f}",
        f"{1e3 * best(lambda: policy.save(path)):.1f}",
        f"{1e6 * best(lambda: list(map(policy.act, states[:1000])), 1000):.1f}",
        *(f"{1e6 * best(lambda n=n: policy.values(states[:n]), n):.2f}" for n in (100, 100_000)),
    ]


def main(folder, word):
    trained = {}
    print("| Rig and method | Wall | CPU | Memory | Trial |\n" + "|---" * 5 + "|")
    # Whole processes first: a child's peak memory starts from its parent's.
    for index, (title, arguments) in enumerate(jobs(folder)):
        if word in title:
            out = folder / f"{index}.npz"
            out.unlink(missing_ok=True)
            command = "train", *arguments, "--out", out, "--json"
            wall_s, cpu_s, megabytes, printed = whole_process(*command, check=False)
            trial = printed.strip()[:150]
            if out.exists():
                trained[title] = out, arguments[0]
                trial = "{successes} of {runs}".format(**json.loads(printed))
            cost = f"{wall_s:.1f} s | {cpu_s:.1f} s | {megabytes:.0f} MB"
            print(f"| {title} | {cost} | {trial} |", flush=True)
    print("\n| Policy | Load, ms | Save, ms | `act`, µs | `values`, µs a row of 100 | of 100,000 |")
    print("|---" * 6 + "|")
    for title, files in trained.items():
        print("|", " | ".join([title, *calls(*files)]), "|", flush=True)


if __name__ == "__main__":
    # The cache knows a user's plant by its path, so that stays the same.
    (workshop := Path(tempfile.gettempdir(), "swingup-wide-training")).mkdir(exist_ok=True)
    main(workshop, "".join(sys.argv[1:]))
