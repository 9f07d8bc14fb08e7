"""How often the `cartpole` policy comes up on a rig that differs from its model."""

import numpy as np

from controller.training.rollouts import rollouts
from controller.training.train import train
from controller.training.trial import arrival_tick
from sim.rigfile import load_rig
from sim.system import System

HELD_S = 3.0


def mismatched_rigs(count, fraction, seed=1):
    """Cart mass, pole length, motor force and each friction, uniform within ±fraction."""
    rig, systems = load_rig("cartpole"), []
    draws = 1.0 + np.random.default_rng(seed).uniform(-fraction, fraction, (count, 5))
    for mass, length, force, viscous, dry in draws:
        factors = {
            "cart_mass_kg": mass,
            "pole_centre_m": length,
            "pole_inertia_kg_m2": length**2,
            "motor_force_n": force,
            "cart_friction_n_s_per_m": viscous,
            "cart_dry_friction_n": dry,
        }
        physics = {key: value * factors.get(key, 1.0) for key, value in rig.physics.items()}
        systems.append(System(rig.model_copy(update={"physics": physics})))
    return systems


def share_up_within(policy, truths, seconds):
    runs = rollouts(policy, truths, seconds + HELD_S)
    last_tick = seconds / policy.system.tick_s
    return np.mean([not r.hit_stop and arrival_tick(policy.system, r) <= last_tick for r in runs])


if __name__ == "__main__":
    nominal = System(load_rig("cartpole"))
    for name, system in ("nominal", nominal), ("--uncertainty 0.2", nominal.with_uncertainty(0.2)):
        policy = train(system).policy
        for fraction in 0.1, 0.2, 0.3:
            share = share_up_within(policy, mismatched_rigs(500, fraction, seed=2), 7.0)
            print(f"{name}, rigs wrong by up to {fraction:.0%}: {share:.1%} up within 7 s")
