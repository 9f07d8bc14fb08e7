"""Random cart-poles and pendulums in MuJoCo, behind a board that prints lines on a pty.

Nothing here comes from swingup, so that it can stand in for a stranger's rig.
"""

import math
import os
import random
import select
import threading
import time
import tty
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import mujoco
import numpy as np

TICK_S, STEP_S = 0.01, 0.001
RAIL_M = 0.30
TIMEOUT_TICKS = 5
PATIENCE_S = 0.1  # a board that waits for each answer goes on without it after this long
UPRIGHT_RAD = math.radians(10)
CHECK_ACTION = 0.02  # the most that a host may send to check the timeout


@dataclass(frozen=True)
class Rig:
    """The pole is a plain rod. Without a cart, the motor turns the pole, and forces are torques."""

    cart_kg: float | None
    pole_kg: float
    pole_m: float
    force: float
    viscous: float
    dry: float
    pivot_viscous: float = 0.0
    delay_s: float = 0.0
    dead_zone: float = 0.0
    angle_offset: float = 0.0
    counts_per_m: float = 14537
    counts_per_turn: float = 2400
    echoes_late: bool = True  # `applied` is printed after the delay, not before
    motor_lag_s: float = 0.0
    current_limit: float = 1.0  # the most of `force` that the supply can give
    start_m: float = 0.0
    start_swing: float = 0.0
    motor_sign: int = 1
    angle_sign: int = 1

    @property
    def kind(self):
        return "cartpole" if self.cart_kg else "pendulum"

    def xml(self):
        driven = f'name="driven" damping="{self.viscous}" frictionloss="{self.dry}"'
        across = self.pole_kg * self.pole_m**2 / 12
        hinge = f'damping="{self.pivot_viscous}"' if self.cart_kg else driven
        body = f"""<body><joint type="hinge" axis="0 1 0" {hinge}/>
            <inertial pos="0 0 {self.pole_m / 2}" mass="{self.pole_kg}"
                      diaginertia="{across} {across} {across / 1000}"/></body>"""
        if self.cart_kg:
            body = f"""<body><joint type="slide" axis="1 0 0" range="{-RAIL_M} {RAIL_M}" {driven}/>
                <inertial pos="0 0 0" mass="{self.cart_kg}" diaginertia="1 1 1"/>{body}</body>"""
        lag = f'dyntype="filterexact" dynprm="{self.motor_lag_s}"' if self.motor_lag_s else ""
        return f"""<mujoco><option timestep="{STEP_S}" integrator="implicitfast"/>
            <worldbody>{body}</worldbody>
            <actuator><general joint="driven" gear="{self.force}" {lag}/></actuator></mujoco>"""


def _electronics(draw):
    return {
        "delay_s": draw.randint(0, 30) / 1000,
        "dead_zone": draw.choice([0.0, draw.uniform(0.0, 0.15)]),
        "angle_offset": draw.choice([0.0, math.radians(draw.uniform(-3.0, 3.0))]),
        "counts_per_m": draw.choice([5000, 14537, 40000]),
        "counts_per_turn": draw.choice([1024, 2400, 4096]),
        "echoes_late": draw.random() < 0.5,
    }


def random_cartpole(seed):
    draw = random.Random(f"cartpole {seed}")
    cart_kg, pole_m = draw.uniform(0.2, 1.2), draw.uniform(0.2, 0.8)
    pole_kg = pole_m * draw.uniform(0.1, 0.4)
    force = (cart_kg + pole_kg) * draw.uniform(5.0, 25.0)
    dry = force * draw.uniform(0.0, 0.1)
    viscous = (force - dry) / draw.uniform(0.5, 2.0)
    pivot = pole_kg * pole_m**2 / 3 * draw.uniform(0.01, 0.2)
    return Rig(cart_kg, pole_kg, pole_m, force, viscous, dry, pivot, **_electronics(draw))


def random_pendulum(seed):
    """Its motor has 0.2 to 1.5 times the torque that would lift it directly."""
    draw = random.Random(f"pendulum {seed}")
    pole_m, pole_kg = draw.uniform(0.2, 0.8), draw.uniform(0.05, 0.5)
    torque = pole_kg * 9.81 * pole_m / 2 * 0.2 * 7.5 ** draw.random()
    dry = torque * draw.uniform(0.0, 0.1)
    viscous = torque / (math.sqrt(1.5 * 9.81 / pole_m) * draw.uniform(3.0, 20.0))
    return Rig(None, pole_kg, pole_m, torque, viscous, dry, **_electronics(draw))


def wild_cartpole(seed):
    """For the probe alone: feeble or fierce, slippery or stiff, late, and left off its centre."""
    draw = random.Random(f"wild {seed}")
    cart_kg, pole_m = draw.uniform(0.2, 1.2), draw.uniform(0.15, 1.0)
    pole_kg = cart_kg * draw.uniform(0.03, 0.5)
    mass = cart_kg + pole_kg
    force = mass * 2.0 * 50.0 ** draw.random()
    viscous, dry = mass * 0.5 * 80.0 ** draw.random(), force * draw.uniform(0.0, 0.15)
    wild = {"delay_s": draw.randint(0, 50) / 1000, "dead_zone": draw.uniform(0.0, 0.3)}
    wild |= {"start_m": draw.uniform(-0.25, 0.25), "start_swing": draw.uniform(0.0, 0.3)}
    return Rig(cart_kg, pole_kg, pole_m, force, viscous, dry, **_electronics(draw) | wild)


class Board:
    """`history` has a row for each tick: the action as it was sent, then the true positions."""

    def __init__(self, rig, real_time):
        self.rig, self.real_time = rig, real_time
        self.history = []
        self.hit_stop = False
        self.closing = threading.Event()
        self.port, self.far_end = os.openpty()
        tty.setraw(self.far_end)
        os.set_blocking(self.port, False)
        self.address = f"lines:{os.ttyname(self.far_end)}"
        self.model = mujoco.MjModel.from_xml_string(rig.xml())
        self.data = mujoco.MjData(self.model)
        self.data.qpos[0] = rig.start_m
        self.data.qpos[-1] = math.pi + rig.start_swing
        self._heard = b""

    def serve(self):
        rig, data = self.rig, self.data
        in_flight = deque([0.0] * round(rig.delay_s / STEP_S))
        action = arrived = 0.0
        silent_ticks, due = 0, time.monotonic()
        while not self.closing.is_set():
            self._print(arrived if rig.echoes_late else action)
            due = max(due + TICK_S, time.monotonic())
            answer = self._listen(due if self.real_time else time.monotonic() + PATIENCE_S)
            silent_ticks = silent_ticks + 1 if answer is None else 0
            if answer is not None or silent_ticks >= TIMEOUT_TICKS:
                action = max(-1.0, min(1.0, answer or 0.0))
            self.history.append((action, *data.qpos))
            for _ in range(round(TICK_S / STEP_S)):
                in_flight.append(action)
                arrived = in_flight.popleft()
                share = max(abs(arrived) - rig.dead_zone, 0.0) / (1.0 - rig.dead_zone)
                data.ctrl[0] = rig.motor_sign * math.copysign(
                    min(share, rig.current_limit), arrived
                )
                mujoco.mj_step(self.model, data)
                self.hit_stop |= bool(rig.cart_kg and abs(data.qpos[0]) >= RAIL_M)

    def _print(self, applied):
        rig, (*cart, angle) = self.rig, self.data.qpos
        per_rad = rig.counts_per_turn / math.tau
        positions = [round(x * rig.counts_per_m) / rig.counts_per_m for x in cart]
        positions.append(rig.angle_sign * round((angle + rig.angle_offset) * per_rad) / per_rad)
        row = len(self.history) * TICK_S, *positions, applied
        with suppress(BlockingIOError):
            os.write(self.port, ",".join(f"{value:.6f}" for value in row).encode() + b"\n")

    def _listen(self, deadline):
        answer = None
        while answer is None or self.real_time:
            if not select.select([self.port], [], [], max(deadline - time.monotonic(), 0.0))[0]:
                break
            *lines, self._heard = (self._heard + os.read(self.port, 4096)).split(b"\n")
            answer = float(lines[-1]) if lines else answer
        return answer

    def verdict(self):
        """What an onlooker would say. Motor time runs through any pause of less than 0.3 s."""
        rows = np.array(self.history)
        driven = np.flatnonzero(np.abs(rows[:, 0]) > CHECK_ACTION)
        spells = np.split(driven, np.flatnonzero(np.diff(driven) > 0.3 / TICK_S) + 1)
        motor_on = np.zeros(len(rows), dtype=bool)
        for spell in spells if len(driven) else []:
            motor_on[spell[0] : spell[-1] + 1] = True
        down = np.flatnonzero(np.r_[True, np.cos(rows[:, -1]) < math.cos(UPRIGHT_RAD), True])
        longest = np.argmax(np.diff(down))
        arrival, held_s = down[longest], (np.diff(down)[longest] - 1) * TICK_S
        probe = rows[spells[0][0] : spells[0][-1] + 1] if len(driven) else rows[:1]
        return {
            "held_s": float(held_s),
            "hit_stop": self.hit_stop,
            "probing_s": len(probe) * TICK_S,
            "motor_s": float(np.sum(motor_on[:arrival]) * TICK_S),
            "probe_swing_deg": math.degrees(np.max(np.abs(probe[:, -1] - math.pi))),
            "probe_travel_m": float(np.max(np.abs(probe[:, 1]))) if self.rig.cart_kg else 0.0,
            "travel_m": float(np.max(np.abs(rows[:, 1]))) if self.rig.cart_kg else 0.0,
        }


@contextmanager
def board_for(rig, real_time=False):
    board = Board(rig, real_time)
    thread = threading.Thread(target=board.serve)
    thread.start()
    try:
        yield board
    finally:
        board.closing.set()
        thread.join()
        os.close(board.port)
        os.close(board.far_end)
