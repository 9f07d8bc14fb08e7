"""This machine's CURVE key pair, and the public keys of the machines that it trusts."""

import re
from pathlib import Path
from typing import Annotated, Literal

import zmq
from pydantic import AfterValidator, Field

from hardware.errors import SwingupError
from hardware.files import replacing
from hardware.folders import config_folder, private
from hardware.schema import Table
from hardware.stored import read_stored

KEY_PATTERN = re.compile("[0-9a-f]{64}")
KEY_FORM = "a key is the 64 hexadecimal digits that `swingup keys` prints"


def _check_key(key: str) -> str:
    if not KEY_PATTERN.fullmatch(key):
        raise ValueError(KEY_FORM)
    return key


# Hexadecimal, because ZeroMQ's own Z85 text is full of characters that a shell acts on.
Key = Annotated[str, AfterValidator(_check_key)]


class Keys(Table):
    version: Literal[1] = 1
    public: Key
    secret: Key = Field(repr=False)
    trusted: dict[str, Key] = Field(default_factory=dict)  # by host, as endpoints name it


def keys_path() -> Path:
    return config_folder() / "keys" / "keys.json"


def load_keys() -> Keys | None:
    return read_stored(Keys, keys_path(), "key file") if keys_path().exists() else None


def _save(keys: Keys) -> Keys:
    private(keys_path().parent)
    with replacing(keys_path()) as file:
        file.write(keys.model_dump_json(indent=2).encode())
    keys_path().chmod(0o600)
    return keys


def own_keys() -> Keys:
    """This machine's keys, which are generated on first use and never replaced."""
    from zmq.utils import z85

    if keys := load_keys():
        return keys
    public, secret = (z85.decode(key).hex() for key in zmq.curve_keypair())
    return _save(Keys(public=public, secret=secret))


def trust(host: str, key: str) -> Keys:
    if not host or not KEY_PATTERN.fullmatch(key := key.strip().lower()):
        raise SwingupError(f"Write --trust HOST=KEY, where {KEY_FORM} on that machine.")
    keys = own_keys()
    return _save(keys.model_copy(update={"trusted": keys.trusted | {host.lower(): key}}))


def forget(host: str) -> Keys:
    keys = own_keys()
    trusted = dict(keys.trusted)
    if trusted.pop(host.lower(), None) is None:
        raise SwingupError(f"{host} is not trusted. `swingup keys` lists the hosts that are.")
    return _save(keys.model_copy(update={"trusted": trusted}))
