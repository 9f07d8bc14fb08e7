"""The strict base of every table in a user's file, and its error messages."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from hardware.errors import SwingupError

MAX_PROBLEMS_SHOWN = 5
MAX_SHOWN_CHARACTERS = 40
Keys = tuple[str, ...]


class Table(BaseModel):
    """Immutable, with no unknown keys and no NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class TypedTable(Table):
    """A table that people type, whose keys may be in any case."""

    @model_validator(mode="before")
    @classmethod
    def _ignore_case_of_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        names = (field.alias or name for name, field in cls.model_fields.items())
        absent = {name.lower(): name for name in names if name not in data}
        return {absent.pop(str(key).lower(), key): value for key, value in data.items()}


T = TypeVar("T", bound=BaseModel)


def validated(
    table: type[T], data: object, source: str, prefix: Keys = (), context: object = None
) -> T:
    """Check `data`, or raise an error that names `source` and each key at fault."""
    try:
        return table.model_validate(data, context=context)
    except ValidationError as error:
        reasons: dict[str, str] = {}
        for problem in error.errors()[:MAX_PROBLEMS_SHOWN]:
            # A value that fits no member of a union has a problem for each. The first says most.
            keys = *prefix, *(str(part) for part in problem["loc"] if not _is_member(part))
            reasons.setdefault(".".join(keys), _reason(problem, keys, table, prefix))
    problems = (f"{key}: {reason}" if key else reason for key, reason in reasons.items())
    raise SwingupError(f"{source}: " + ". ".join(problems) + ".")


def _is_member(part: str | int) -> bool:
    return part in ("str", "float", "[key]") or str(part).startswith(
        ("constrained-", "literal[", "tuple[")
    )


def _reason(problem: ErrorDetails, keys: Keys, table: type[BaseModel], prefix: Keys) -> str:
    if problem["type"] == "missing":
        return "missing; add it"
    if problem["type"] == "extra_forbidden":
        return f"unknown key; {_meant(keys, list(_all_keys(table, prefix)))}"
    if problem["type"] in ("model_type", "dict_type"):
        return "must be a table"
    if not problem["msg"].startswith("Input should "):
        return problem["msg"].removeprefix("Value error, ")
    wanted = problem["msg"].removeprefix("Input should ").partition(", unable")[0]
    wanted = wanted.replace("a valid int", "an int").replace("valid ", "").replace("tuple", "list")
    if isinstance(found := problem["input"], str | float | int):
        return f"must {wanted}, not {repr(found)[:MAX_SHOWN_CHARACTERS]}"
    return f"must {wanted}"


def _all_keys(table: type[BaseModel], prefix: Keys) -> Iterator[Keys]:
    for name, field in table.model_fields.items():
        yield (keys := (*prefix, field.alias or name))
        annotation: Any = field.annotation
        for inner in (annotation, *get_args(annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _all_keys(inner, keys + ("NAME",) * (get_origin(annotation) is dict))


def _meant(typed: Keys, known: list[Keys]) -> str:
    """A key is misspelt, or under the wrong [table] line."""
    key = typed[-1][:MAX_SHOWN_CHARACTERS].lower()
    for *home, name in known:
        if name == key and tuple(home[:1]) != typed[:-1][:1]:
            return f"move it under [{'.'.join(home)}]" if home else "move it above the first table"
    beside = [k[-1] for k in known if len(k) == len(typed) and k[:-1][:1] == typed[:-1][:1]]
    if close := difflib.get_close_matches(key, beside, n=1):
        return f"the nearest is {close[0]}"
    return "check its spelling, or remove it"
