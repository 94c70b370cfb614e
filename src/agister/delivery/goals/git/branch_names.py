"""Name a new goal's branch so that it is nobody else's."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from agister.common.errors import AgisterError, Fix
from agister.common.exact_text import readable
from agister.delivery.git import GitFailed, git
from agister.delivery.goals.git.branch import default_name, shared_git
from agister.delivery.goals.git.remote import remotes
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED
from agister.plan.expressions.evaluate import render
from agister.worktree.git import line

_MAX_BYTES = 200  # it names a file, with room for a suffix

# Latin letters that Unicode does not split into a plain one and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i"}
)


def of_other_goals(goals: GoalStore, goal: Goal) -> Iterator[str]:
    """Yield the names that unfinished goals have chosen, whether or not they have made them."""
    for other in goals.readable():
        if other.repository == goal.repository and other.status not in FINISHED:
            yield other.branch


def is_branch_name(directory: Path, name: str) -> bool:
    if readable(name) != name or "\0" in name or len(name.encode()) > _MAX_BYTES:
        return False
    if name in ("HEAD", "@") or name.startswith(("-", "refs/")):
        return False
    try:
        git(directory, "check-ref-format", f"refs/heads/{name}")
    except GitFailed:
        return False
    return True


def require_branch_name(directory: Path, name: str, field: str) -> None:
    if not is_branch_name(directory, name):
        fix = Fix("give {option} a name such as release/2.1", field)
        raise AgisterError(f"{name[:80]!r} cannot be the name of a branch", fix, field=field)


def name_from_pattern(goal: Goal, pattern: str, elsewhere: Iterable[str]) -> str:
    """Fill the pattern. A name that is taken gets the goal's id at its end."""
    number = str(goal.issue.number) if goal.issue else goal.goal_id
    facts = {"id": goal.goal_id, "slug": _slug(goal.title) or goal.goal_id, "issue": number}
    name = str(render(pattern, {"goal": facts}))
    if name == default_name(goal):
        return name
    fix = "change `branch` in goals.yaml"
    if not is_branch_name(Path(goal.directory), name):
        raise AgisterError(f"the branch pattern gives {name[:80]!r}, which git does not take", fix)
    taken = _taken(goal, elsewhere)
    if _in_the_way(name, taken):
        name = f"{name}-{goal.goal_id}"
    if other := _in_the_way(name, taken):
        raise AgisterError(f"there can be no branch {name} beside {other}", fix)
    return name


def _slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title).casefold()
    unaccented = "".join(each for each in letters if not unicodedata.combining(each))
    return "-".join(re.findall("[a-z0-9]+", unaccented.translate(_PLAIN_LETTERS)))[:40].strip("-")


def require_free(goal: Goal, name: str, elsewhere: Iterable[str]) -> None:
    require_branch_name(Path(goal.directory), name, "branch")
    if other := _in_the_way(name, _taken(goal, elsewhere)):
        cause = f"the name {other} is taken, and a goal needs a new branch of its own"
        raise AgisterError(cause, Fix("give {option} another name", "branch"), field="branch")


def _taken(goal: Goal, elsewhere: Iterable[str]) -> list[str]:
    """List `elsewhere`, and each name by which git knows a branch, a tag or a remote here."""
    refs = ("refs/heads", "refs/tags", "refs/remotes")
    rows = line(shared_git(goal, "for-each-ref", "--format=%(refname)", *refs)).split("\n")
    names = [row.split("/", 3 if row.startswith("refs/remotes/") else 2)[-1] for row in rows]
    return [*filter(None, names), *remotes(Path(goal.repository)), goal.target, *elsewhere]


def _in_the_way(name: str, taken: Iterable[str]) -> str | None:
    """Refs are files: `a` excludes `a/b`, and some file systems do not tell `a` from `A`."""
    own = f"{name.casefold()}/"
    for other in taken:
        theirs = f"{other.casefold()}/"
        if own.startswith(theirs) or theirs.startswith(own):
            return other
    return None
