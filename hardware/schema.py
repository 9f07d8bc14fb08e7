"""The strict base of every table in a user's file, and its error messages."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from hardware.errors import SwingupError

MAX_PROBLEMS_SHOWN = 5


class Table(BaseModel):
    """Immutable, with no unknown keys and no NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


T = TypeVar("T", bound=BaseModel)


def validated(
    table: type[T], data: object, source: str, prefix: tuple[str, ...] = (), context: object = None
) -> T:
    """Check `data`, or raise an error that names `source` and each key at fault."""
    try:
        return table.model_validate(data, context=context)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:MAX_PROBLEMS_SHOWN]:
            key = ".".join(str(part) for part in (*prefix, *problem["loc"]))
            reason = {
                "extra_forbidden": "unknown key; check its spelling, or remove it",
                "missing": "missing; add it",
            }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            problems.append(f"{key}: {reason}" if key else reason)
        raise SwingupError(f"{source}: " + ". ".join(problems) + ".") from None
