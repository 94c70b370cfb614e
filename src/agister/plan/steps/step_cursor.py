"""The place of a step that is being planned, and what planning it gives."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import structs

from agister.plan import model
from agister.plan.cursor import Cursor
from agister.plan.expressions.typecheck import Shape
from agister.plan.steps.sessions import Sessions


class StepCursor(Cursor, frozen=True, kw_only=True):
    sessions: Sessions
    site: str = ""  # the enclosing nodes, without pass or item numbers
    looping: bool = False  # in a loop that runs one pass at a time, in one checkout
    fork: str = ""  # the site of the nearest step that has a fork, or a fork for each item
    common: Mapping[str, Any] = {}  # the fields of `BaseStep`, for the step that is being planned

    def in_fork(self, site: str) -> "StepCursor":
        return structs.replace(self, fork=site, looping=False)


class PlannedStep(NamedTuple):
    step: model.Step | None  # None if something in it is broken
    shape: Shape = None
