"""Which calls of a workflow share a session.

A session is named after the call that begins it, by that call's nodes without pass or item numbers.
"""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import structs

from agister.common.text import suggest
from agister.plan.documents.node import NodePlanner
from agister.plan.expressions.typecheck import UNREAD
from agister.plan.model import CallStep, Step, steps_in
from agister.plan.model_choice import going_on_from


class Sessions:
    def __init__(self) -> None:
        self._calls: dict[str, CallStep | None] = {}  # by site; None if the step is broken
        self._sites: dict[str, list[str]] = {}  # by node, in the order written
        self._forks: dict[str, str] = {}  # the fork that each call runs in, by site

    def add(self, site: str, call: CallStep | None) -> None:
        self._calls[site] = call
        self._sites.setdefault(site.rpartition("/")[2], []).append(site)

    def assign(
        self,
        planner: NodePlanner,
        call: CallStep | None,
        named: str | None,
        site: str,
        *,
        looping: bool,
        fork: str,
    ) -> CallStep | None:
        """Give a call its session. `fork` is the site of the fork that it runs in, if any."""
        self._forks[site] = fork
        if call:
            call = structs.replace(call, session=site)
        if call and named is not None:
            owner = self._owner(planner, call, named, site, looping=looping)
            if owner and self._forks[owner.session] != fork:
                message = f"{owner.node} runs in another checkout, and a session cannot leave one"
                fix = "drop the session, and put what this step must know in its prompt"
                planner.refuse("session", message, fix)
            elif owner:
                self._check(planner, call, owner)
                call = structs.replace(call, session=owner.session, goes_on=True)
                call = going_on_from(owner, call)
        self.add(site, call)
        return call

    def _owner(
        self, planner: NodePlanner, call: CallStep, named: str, site: str, *, looping: bool
    ) -> CallStep | None:
        if named == planner.node and looping:
            return call
        earlier = self._sites.get(named, [named] if named in self._calls else [])[::-1]
        if earlier:  # the nearest, if several have that name
            return self._calls[max(earlier, key=lambda path: _shared_depth(path, site))]
        if named == planner.node and self._forks[site]:
            message = "names itself, but starts in a new fork each time"
            planner.refuse("session", message, "drop the session, or repeat it inside the fork")
        elif named == planner.node:
            fix = "only a step in a loop that runs one pass at a time can"
            planner.refuse("session", "names itself", fix)
        elif planner.node != UNREAD and UNREAD not in self._sites:
            message = f"{named!r} is not an earlier call in this workflow"
            planner.refuse("session", message, suggest(named, self._sites))
        return None

    def _check(self, planner: NodePlanner, call: CallStep, owner: CallStep) -> None:
        if owner.work.process.session != "resumable":
            message = f"process:{owner.work.name} is fresh-only, so its session cannot go on"
            planner.refuse("session", message, "set session: resumable in that process")
        mine, theirs = call.binding.profile.name, owner.binding.profile.name
        if mine != theirs:
            message = f"is on agent {mine}, but the session of {owner.node} is on agent {theirs}"
            planner.refuse("session", message, "bind both to one agent")

    def shared_between(self, steps: dict[int, Step]) -> Iterator[tuple[int, str]]:
        users: dict[str, Step] = {}
        for index, step in steps.items():
            for session in {call.session for call in _own_calls(step)}:
                if (other := users.setdefault(session, step)) is not step:
                    yield index, f"steps {other.node} and {step.node} run together in one session"

    def shared_by_items(self, steps: dict[int, Step], site: str) -> Iterator[tuple[int, str]]:
        for index, step in steps.items():
            if any(not call.session.startswith(f"{site}/") for call in _own_calls(step)):
                yield index, "the items run together, so they cannot share a session"


def _own_calls(step: Step) -> Iterator[CallStep]:
    """Yield the calls in a step that have a session, which a council's do not."""
    inside = steps_in([step], children=False)
    return (inner for inner in inside if isinstance(inner, CallStep) and inner.session)


def _shared_depth(one: str, other: str) -> int:
    pairs = zip(one.split("/")[:-1], other.split("/"), strict=False)
    return len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
