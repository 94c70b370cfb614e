"""Check plans, tally stances and votes, and number sources. No model does any of this."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter

from agister.record.council import Claim, Council, Source, Task, Vote

MAX_TASKS = 24
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")  # it becomes part of a step's name
_AGREEMENT, _HALF = Fraction(2, 3), Fraction(1, 2)


def step_faults(council: Council, new: list[Task]) -> list[str]:
    """Check new steps. An id must not be a member's name, or that member's messages reach it."""
    names = [member.name for member in council.members]
    return plan_faults([*council.tasks, *new], names) + [
        f"the id {task.id!r} is a member's name; choose another" for task in new if task.id in names
    ]


def plan_faults(tasks: Sequence[Task], members: Collection[str]) -> list[str]:
    """List what is wrong with the whole plan, in words that the chair can act on."""
    if not tasks:
        return ["the plan has no steps; give it at least one"]
    if len(tasks) > MAX_TASKS:
        return [f"the plan has {len(tasks)} steps; give it at most {MAX_TASKS}"]
    ids = Counter(task.id for task in tasks)
    faults = [f"{n} steps have the id {i!r}; give each its own" for i, n in ids.items() if n > 1]
    faults += [fault for task in tasks for fault in _task_faults(task, ids, members)]
    try:
        TopologicalSorter({task.id: task.depends_on for task in tasks}).prepare()
    except CycleError as error:
        circle = " -> ".join(reversed(error.args[1]))
        faults.append(f"steps wait for each other in a cycle ({circle}); drop a dependency")
    return faults


def _task_faults(task: Task, ids: Collection[str], members: Collection[str]) -> Iterator[str]:
    if not _ID.fullmatch(task.id):
        shape = "up to 40 letters, digits, - and _, starting with a letter or digit"
        yield f"the id {task.id!r} is unusable; use {shape}"
    if not task.title.strip():
        yield f"step {task.id!r} has no title; say what is to be done"
    if task.assignee not in members:
        known = ", ".join(members)
        yield f"step {task.id!r} is assigned to {task.assignee!r}; choose one of {known}"
    for needed in task.depends_on:
        if needed not in ids:
            yield f"step {task.id!r} depends on {needed!r}, which is no step of the plan"


def seat_of(council: Council, name: str) -> str:
    """Return the member that speaks for this name in the debate: itself, or a helper's starter."""
    parents = {helper.name: helper.parent for helper in council.helpers}
    while name in parents:
        name = parents.pop(name)
    return name


def claim_status(claim: Claim, debaters: Collection[str]) -> str:
    """Tally a claim. Shares are of all debaters, including those who took no stance."""
    if claim.conceded:
        return "rejected"
    stances = [claim.stances.get(name) for name in set(debaters)]
    is_challenged = any(challenge.open for challenge in claim.challenges)
    if _share(stances, "endorse") >= _AGREEMENT and not is_challenged:
        return "agreed"
    return "rejected" if _share(stances, "oppose") > _HALF else "contested"


def has_majority(votes: Sequence[Vote], voters: Collection[str]) -> bool:
    """Return whether over half of all voters signed, and cast no other vote."""
    cast = [{vote.vote for vote in votes if vote.member == name} for name in set(voters)]
    return _share(cast, {"sign"}) > _HALF


def is_signed(votes: Sequence[Vote], voters: Collection[str]) -> bool:
    is_blocked = any(vote.vote == "block" and vote.member in voters for vote in votes)
    return has_majority(votes, voters) and not is_blocked


def _share(answers: Sequence[object], wanted: object) -> Fraction:
    return Fraction(answers.count(wanted), len(answers) or 1)


def number_sources(sources: list[Source], references: Iterable[str]) -> list[int]:
    """Return the references' numbers, each once. Add new ones to `sources`, and skip blanks."""
    known = {identity_of(source.reference): source.number for source in sources}
    numbers = []
    for reference in filter(str.strip, references):
        if (identity := identity_of(reference)) not in known:
            known[identity] = max((source.number for source in sources), default=0) + 1
            sources.append(Source(number=known[identity], reference=reference.strip()))
        numbers.append(known[identity])
    return list(dict.fromkeys(numbers))


def identity_of(reference: str) -> str:
    """Normalise a reference's spacing, and a URL's host case and trailing slash."""
    text = " ".join(reference.split())
    url = re.fullmatch(r"(?i)(https?://[^/?#\s]+)(\S*)", text)
    return url[1].lower() + url[2].removesuffix("/") if url else text
