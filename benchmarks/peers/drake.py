"""Drake's FittedValueIteration, told the same equations and reward as swingup."""

import logging
import math
import time

import numpy as np
from pydrake.all import (
    DynamicProgrammingOptions,
    FittedValueIteration,
    PeriodicBoundaryCondition,
    ResetIntegratorFromFlags,
    Simulator,
    SymbolicVectorSystem,
    Variable,
)

logging.getLogger("drake").setLevel(logging.WARNING)


def solve(rates, cost, mesh, action_count, step_s, gamma, angle, integrator, tolerance):
    """Returns the policy as a function of the state, and the seconds that the solve took.

    `rates(s, a)` is symbolic, so that Drake steps the plant in C++. Its cost has to be Python.
    """
    s, a = [Variable(f"s{i}") for i in range(len(mesh))], Variable("a")
    plant = SymbolicVectorSystem(state=s, input=[a], dynamics=rates(s, a), output=s)
    simulator = Simulator(plant)
    ResetIntegratorFromFlags(simulator, integrator, step_s)
    simulator.get_mutable_integrator().set_fixed_step_mode(True)
    options = DynamicProgrammingOptions()
    options.discount_factor, options.convergence_tol = gamma, tolerance
    options.periodic_boundary_conditions = [PeriodicBoundaryCondition(angle, -math.pi, math.pi)]
    action_of = plant.get_input_port().Eval

    def cost_rate(context):
        return cost(context.get_continuous_state_vector().CopyToVector(), action_of(context))

    began = time.perf_counter()
    grids, actions = [set(axis) for axis in mesh], [set(np.linspace(-1.0, 1.0, action_count))]
    policy, _ = FittedValueIteration(simulator, cost_rate, grids, actions, step_s, options)
    seconds = time.perf_counter() - began
    table, values = policy.get_mesh(), policy.get_output_values()

    def act(state):
        state = np.array(state)
        state[angle] = math.remainder(state[angle], math.tau)
        return table.Eval(values, state)[0]

    return act, seconds
