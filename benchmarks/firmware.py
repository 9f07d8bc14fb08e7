"""The emulated Uno's limits: tick, encoder rate and step rate. All in the chip's own time.

python -m benchmarks.firmware
"""

from tests.hardware.boards import rig_with
from tests.hardware.emulator.limits import load_chip

STEP = 2500


def highest_rate(spec, shares):
    """The last rate, in counts a second, below the first at which anything is lost or late."""
    rate = STEP
    while load_chip(spec, [share * rate for share in shares], seconds=0.2).holds:
        rate += STEP
    return rate - STEP


def main():
    print(f"{'rig':34}{'tick':>8}{'jitter':>10}{'counts/s on each encoder':>28}")
    fastest = {"stepper": {"top_speed": 2.0, "acceleration": 40.0}}
    for name, preset, changes, shares in (
        ("DC, one encoder turning", "cartpole", {}, (0, 1)),
        ("DC, both turning", "cartpole", {}, (0.97, -1)),
        ("stepper, 8,000 steps/s", "cartpole-stepper", {}, (0, 1)),
        ("stepper, 20,000 steps/s", "cartpole-stepper", fastest, (0, 1)),
    ):
        for tick_s in (0.01, 0.002):
            spec = rig_with(preset, tick_s=tick_s, **changes).spec
            jitter_us = load_chip(spec, [7500 * share for share in shares]).jitter_us
            rate = highest_rate(spec, shares)
            print(f"{name:34}{tick_s * 1e3:5g} ms{jitter_us:7} µs{rate:28,}")


if __name__ == "__main__":
    main()
