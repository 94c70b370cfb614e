"""What is wrong with a setting, where, and how to fix it."""

from collections.abc import Iterable

from msgspec import Struct

from agister.common.version import VERSION


class Problem(Struct, frozen=True):
    file: str
    line: int
    field: str
    message: str
    fix: str = ""
    unknown: bool = False  # it names something that a newer version might know

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        said = ": ".join(part for part in (place, self.field, self.message) if part)
        return f"{said}; {self.fix}" if self.fix else said


class Unreadable(Exception):
    """A file that cannot be read any further."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def count_unknown(problems: Iterable[Problem]) -> int:
    return sum(problem.unknown for problem in set(problems))


def newer_version_line(unknown: int) -> str:
    return (
        f"{unknown} problem(s) name something this binary does not know; "
        f"the settings may need one newer than agister {VERSION}"
    )
