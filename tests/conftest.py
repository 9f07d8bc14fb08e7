import os

import pytest
from hypothesis import settings

from controller.training.train import train
from sim.rigfile import load_rig
from sim.system import System

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Keep calibrations, keys and sockets out of the folders of whoever runs the tests."""
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"):
        os.environ[name] = str(tmp_path_factory.mktemp("u"))


@pytest.fixture(scope="session")
def policy_file(tmp_path_factory):
    """policy_file(preset) is the path of a policy trained on that preset. Don't change it."""
    folder = tmp_path_factory.mktemp("policies")

    def trained(preset):
        path = folder / f"{preset}.npz"
        if not path.exists():
            train(System(load_rig(preset))).policy.save(path)
        return path

    return trained
