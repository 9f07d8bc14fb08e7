"""All that `swingup learn` does, as one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from controller.daemon.loop import Loaded
from controller.daemon.progress import Outcome
from controller.daemon.session import Session
from controller.estimation.estimator import Estimator
from controller.learn.attempt import HOLD_S, attempt
from controller.learn.identify import WiringError, describe_model, identify
from controller.learn.probe import probe
from controller.learn.resolution import doubt_counts
from controller.learn.warmup import warming_up
from controller.learn.watch import idle, unattended
from controller.logs.reader import read_log
from controller.policy.archive import POLICY
from controller.refit.daemon_logs import trajectories_of
from controller.refit.fitfile import FitFile
from controller.refit.motion import Trajectory
from controller.training.train import Trained, train
from controller.training.trial import describe
from hardware import framed
from hardware.errors import SwingupError
from sim.model import Model
from sim.rigfile import RigFile, rig_from_dict
from sim.system import System

ATTEMPTS = 3
BRAKING_S = 0.3  # a stepper on lines is braked only while it is being read
PATIENCE_FACTOR, PATIENCE_S = 1.5, 3.0  # beyond the swing-up time in simulation
MODEL_LACKS = (
    "The policy worked in simulation, so the rig does something that the model lacks: look for a "
    "slack belt, a slipping encoder, a dragging cable or a sagging supply."
)
UNKNOWN = ("physics", "noise", "delay_s", "dead_zone")


@dataclass
class Learned:
    log: Path
    policy: Path | None = None  # only once it has balanced the rig
    model: Path | None = None
    fitted: Model | None = None
    outcome: Outcome | None = None  # of the last policy on the rig
    attempts: int = 0
    probing_s: float = 0.0
    motor_s: float = 0.0  # armed until the pole was up for good, without homing
    failures: list[str] = field(default_factory=list)

    @property
    def balanced(self) -> bool:
        return self.policy is not None

    def to_dict(self) -> dict[str, Any]:
        plain = {key: value for key, value in vars(self).items() if key != "outcome"}
        return plain | {
            "balanced": self.balanced,
            "fitted": self.fitted and self.fitted.model_dump(mode="json", exclude_none=True),
            "swing_up_s": self.outcome and self.outcome.swing_up_s,
            "wobble_deg": self.outcome and self.outcome.wobble_deg,
        }

    def describe(self) -> str:
        files = {"Policy": self.policy, "Model": self.model, "Log": self.log}
        kept = "".join(f"\n{name + ':':8}{path}" for name, path in files.items() if path)
        if self.balanced:
            return (
                f"Balanced for {HOLD_S:g} s. The pole was up after {self.motor_s:.1f} s of motor "
                f"time, {self.probing_s:.1f} s of it probing.{kept}"
            )
        tries = f"{self.attempts} attempt{'s' * (self.attempts != 1)}"
        return f"Gave up after {tries}, and wrote no policy. {self.failures[-1]}{kept}"


def learn(
    rig: RigFile,
    address: str,
    out: Path,
    log: Path | None = None,
    attempts: int = ATTEMPTS,
    say: Callable[[str], None] = lambda text: None,
) -> Learned:
    """Probe the rig at `address`, fit, train, and swing up, until it holds or `attempts` are spent.

    `out` is replaced only by a policy that has held the pole up. The model is kept beside the
    log. A fault raises, and is never followed by another attempt.
    """
    if attempts < 1:
        raise SwingupError(f"--attempts must be at least 1, not {attempts}.")
    if log and log.resolve() == out.resolve():
        raise SwingupError("--log and --out must be different files.")
    POLICY.check(out)
    rig = _unknown(rig)
    with warming_up(rig.kind) as warmup, Session(rig, address, log) as session:
        learned = Learned(session.log.path)
        try:
            framed.calibrate(session.rig, lambda step: say(f"{step}..."), keep_saved=True)
            learner = _Learner(session, learned, say, warmup.wait)
            while not learned.balanced and learned.attempts < attempts:
                learned.attempts += 1
                if failure := learner.try_once(out):
                    learned.failures.append(failure)
                    session.log.event("learn", failure)
                    say(f"Attempt {learned.attempts} of {attempts} failed. {failure}")
        except SwingupError as error:
            error.args = (f"{error} The log is {learned.log}",)
            raise
        except KeyboardInterrupt:
            say(f"Stopping the motor. The log is {learned.log}")
            raise
    return learned


def _unknown(rig: RigFile) -> RigFile:
    """The rig without anything that its file claims of its motion."""
    if "omega2" not in rig.plant.parameters:
        raise SwingupError(
            f"`learn` can probe only a pendulum, or a pole on a cart or an arm, and {rig.name} is "
            "none of these. Record it with `swingup run --dither`, then use `swingup refit`."
        )
    known = {key: value for key, value in rig.to_dict().items() if key not in UNKNOWN}
    return rig_from_dict(known, rig.name)


@dataclass
class _Learner:
    session: Session
    learned: Learned
    say: Callable[[str], None]
    await_compiler: Callable[[], object]
    _must_probe: bool = True  # unless a swing-up has just brought new motion
    _fitted_count: int = 0  # of trajectories

    def try_once(self, out: Path) -> str | None:
        """Returns why it failed, if it did."""
        session, learned = self.session, self.learned
        if self._must_probe:
            self.say("Probing...")
            seconds = probe(session)
            learned.probing_s = round(learned.probing_s + seconds, 6)
            learned.motor_s = round(learned.motor_s + seconds, 6)
        session.log.sync()
        with unattended(session):
            try:
                policy, trial = self._train_on_log()
            except WiringError:
                raise
            except SwingupError as error:
                self._must_probe = True
                return self._doubt() or str(error)
            self.say(describe(trial))
            loaded = Loaded.of(policy)
        self.say("Swinging up...")
        patience_s = PATIENCE_FACTOR * (trial.swing_up_s or 0.0) + PATIENCE_S
        outcome, armed_s, failure = attempt(session, loaded, patience_s)
        learned.outcome, learned.motor_s = outcome, round(learned.motor_s + armed_s, 6)
        self._must_probe = False
        idle(session, BRAKING_S)
        if failure:
            session.log.sync()
            with unattended(session):
                return f"{failure} {self._doubt() or MODEL_LACKS}"
        policy.save(out)
        learned.policy = out
        return None

    def _motion(self) -> list[Trajectory]:
        logs = map(read_log, self.session.log.parts)
        return [trajectory for log in logs for trajectory in trajectories_of(log)]

    def _doubt(self) -> str | None:
        rig, fitted = self.session.rig_file, self.learned.fitted
        return doubt_counts(rig, self._motion(), fitted.delay_s if fitted else rig.tick_s)

    def _train_on_log(self) -> Trained:
        everything = self._motion()
        older, self._fitted_count = self._fitted_count, len(everything)
        try:
            return self._train_on(everything)
        except SwingupError:
            if not (older and self._must_probe):
                raise
        # A snagged cable or a hand in an earlier attempt would spoil every fit after it.
        self.say("That gave no policy, so trying the last probe alone.")
        return self._train_on(everything[older:])

    def _train_on(self, trajectories: Sequence[Trajectory]) -> Trained:
        rig, learned = self.session.rig_file, self.learned
        self.say("Fitting...")
        model = learned.fitted = identify(rig, trajectories)
        self.say(describe_model(model))
        learned.model = learned.log.with_suffix(".model.json")
        FitFile(plant=rig.kind, states=rig.plant.states, physical=model).save(learned.model)
        self.say("Training...")
        system = System(rig, model)
        Estimator(system)  # compiles it, while the other process is still at the solver
        self.await_compiler()
        return train(system)
