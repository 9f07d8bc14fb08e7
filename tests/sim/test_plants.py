"""The equations, against MuJoCo and against conservation of energy."""

import mujoco
import numpy as np
import pytest

from sim.rigfile import load_rig
from sim.system import System


def pole_xml(physics, axis):
    inertia = physics["pole_inertia_kg_m2"]
    return f"""
      <joint name="pole" axis="{axis}" damping="{physics["pivot_friction_n_m_s"]}"/>
      <inertial pos="0 0 {physics["pole_centre_m"]}" mass="{physics["pole_mass_kg"]}"
                diaginertia="{inertia} {inertia} 1e-12"/>"""


def twin(name, physics):
    """A MuJoCo model, and its motor's force or torque at full action."""
    if name == "pendulum":
        body, motor = pole_xml(physics, "0 1 0"), physics["motor_torque_n_m"]
    elif name == "cartpole":
        motor = physics["motor_force_n"]
        body = f"""
          <joint type="slide" axis="1 0 0" damping="{physics["cart_friction_n_s_per_m"]}"/>
          <inertial pos="0 0 0" mass="{physics["cart_mass_kg"]}" diaginertia="1 1 1"/>
          <body>{pole_xml(physics, "0 1 0")}</body>"""
    else:
        motor, inertia = physics["motor_torque_n_m"], physics["arm_inertia_kg_m2"]
        body = f"""
          <joint axis="0 0 1" damping="{physics["arm_friction_n_m_s"]}"/>
          <inertial pos="0 0 0" mass="1" diaginertia="{inertia} {inertia} {inertia}"/>
          <body pos="{physics["arm_length_m"]} 0 0">{pole_xml(physics, "-1 0 0")}</body>"""
    xml = f"""<mujoco><option timestep="0.0002" integrator="RK4"/>
              <worldbody><body>{body}</body></worldbody></mujoco>"""
    return mujoco.MjModel.from_xml_string(xml), motor


def without(name, word):
    rig = load_rig(name)
    physics = {key: 0.0 if word in key else value for key, value in rig.physics.items()}
    return System(rig.model_copy(update={"physics": physics}))


@pytest.mark.parametrize("name", ["pendulum", "cartpole", "furuta"])
def test_motion_matches_mujoco(name):
    system = without(name, "dry")
    model, motor = twin(name, system.rig.physics)
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    state = random.uniform(-1.0, 1.0, system.state_count)
    data.qpos[:], data.qvel[:] = np.split(state, 2)
    for action in random.uniform(-1.0, 1.0, 100):
        data.qfrc_applied[0] = motor * action
        mujoco.mj_step(model, data, round(system.tick_s / model.opt.timestep))
        state = system.step(state, action)
    np.testing.assert_allclose(state, [*data.qpos, *data.qvel], atol=2e-4)


def test_dry_friction_matches_mujoco():
    system = System(load_rig("cartpole"))
    model, motor = twin("cartpole", system.rig.physics)
    model.dof_frictionloss[0] = system.rig.physics["cart_dry_friction_n"]
    data, state = mujoco.MjData(model), np.array([0.0, 2.5, 0.0, 0.0])
    data.qpos[:] = state[:2]
    for action in np.repeat([0.2, -0.5, 0.1, 0.0], 25):
        data.qfrc_applied[0] = motor * action
        mujoco.mj_step(model, data, 50)
        state = system.step(state, action)
    np.testing.assert_allclose(state[:2], data.qpos, atol=1e-3)


@pytest.mark.parametrize("name", ["pendulum", "cartpole", "furuta"])
def test_energy_is_conserved_without_friction(name):
    system = without(name, "friction")
    model, _ = twin(name, system.rig.physics)
    data = mujoco.MjData(model)

    def energy(state):
        data.qpos[:], data.qvel[:] = np.split(state, 2)
        mujoco.mj_forward(model, data)
        mujoco.mj_energyPos(model, data)
        mujoco.mj_energyVel(model, data)
        return data.energy.sum()

    state = start = np.linspace(0.5, 2.0, system.state_count)
    for _ in range(1000):
        state = system.step(state, 0.0)
    assert np.abs(state - start).max() > 0.5
    assert energy(state) == pytest.approx(energy(start), rel=1e-4)


@pytest.mark.parametrize("name", ["cartpole", "furuta"])
def test_a_stepper_moves_the_pole_as_a_motor_with_no_load_would(name):
    stepper = System(load_rig(f"{name}-stepper"))
    shared = {key: value for key, value in stepper.model.parameters.items() if key != "top_speed"}
    motor = System(load_rig(name)).with_parameters(**shared, drag=0.0, dry=0.0, coupling=0.0)
    state = [0.1, 2.0, 0.1, -3.0]
    np.testing.assert_allclose(stepper.step(state, 0.4, 0.01), motor.step(state, 0.4, 0.01))


def test_a_stepper_stops_accelerating_at_its_top_speed():
    system = System(load_rig("cartpole-stepper"))
    assert system.step([0, np.pi, 0, 0], 1.0, 1.0)[2] == pytest.approx(0.8, abs=1e-3)


def test_dry_friction_holds_against_a_small_action():
    system = System(load_rig("cartpole"))
    assert system.step([0, np.pi, 0, 0], 0.02, 0.5)[0] == pytest.approx(0.0, abs=1e-12)
    assert system.step([0, np.pi, 0, 0], 0.04, 0.5)[0] > 1e-3


def test_the_pendulum_preset_cannot_lift_itself():
    parameters = load_rig("pendulum").model().parameters
    assert parameters["gain"] < 0.5 * parameters["omega2"]


def test_a_light_cart_on_a_geared_motor_is_integrated_stably():
    system = System(load_rig("cartpole")).with_parameters(gain=40.0, drag=80.0, dry=0.0)
    assert system.step([0, np.pi, 0, 0], 1.0, 0.24)[2] == pytest.approx(0.5, rel=0.02)
