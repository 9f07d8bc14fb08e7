"""The built-in plants, by the name that a rig file uses."""

from sim.plants.cartpole import CARTPOLE, CARTPOLE_STEPPER
from sim.plants.furuta import FURUTA, FURUTA_STEPPER
from sim.plants.pendulum import PENDULUM

PLANTS = {
    plant.name: plant for plant in (CARTPOLE, CARTPOLE_STEPPER, PENDULUM, FURUTA, FURUTA_STEPPER)
}
