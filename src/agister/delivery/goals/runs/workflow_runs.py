"""The runs of a goal's own workflow. Each goes on from the last, so no step is paid for twice."""

from collections.abc import Collection
from contextlib import suppress
from functools import reduce
from pathlib import Path

from msgspec import structs

from agister.common.errors import RunError
from agister.record.errors import raised_again
from agister.record.model import Error, Record, Spend, spend_of
from agister.record.request import Request
from agister.worktree.git import repository_at
from agister.worktree.holds import worktree_id

_OUTAGES = ("auth", "capacity", "provider")  # these say nothing about a try's work


def next_request(
    first: Request, runs: list[Record], given_up: Collection[str], share: float | None
) -> Request:
    """Resume the last of `runs` if that can help, or else start the workflow with `first`.

    A resume counts what its earlier runs spent. The limits of `first` begin anew at a retry, so
    what the runs that failed the goal spent is added to them.
    """
    earlier = _lineage(runs, Path(first.cwd))
    before_retry = _spend([run for run in earlier if run.run_id in given_up])
    caps = (
        share and _spend(earlier).cost.known_usd + share,
        first.max_cost_usd and before_retry.cost.known_usd + first.max_cost_usd,
    )
    return structs.replace(
        first,
        resume=earlier[0].run_id if earlier else None,
        accept_changes=bool(earlier),
        max_cost_usd=min(filter(None, caps), default=None),
        timeout=first.timeout and before_retry.seconds + first.timeout,
    )


def _lineage(runs: list[Record], root: Path) -> list[Record]:
    """Return the run to resume and those that it resumed, newest first. Empty to start anew."""
    begun = {run.run_id: run for run in runs if run.in_place and run.status != "refused"}
    if not begun:
        return []
    lineage = [[*begun.values()][-1]]
    if any(map(_is_final, runs[runs.index(lineage[0]) :])) or not _worked_in(lineage[0], root):
        return []
    while resumed := begun.get(lineage[-1].request.resume or ""):
        lineage.append(resumed)
    return lineage


def _is_final(run: Record) -> bool:
    """Whether a resume would end the same: no pass or try is left, or the steps were renamed."""
    if (error := run.result.error) is None:
        return True
    lost = (each for choice in run.selections if not choice.winner for each in choice.tries)
    had_outage = any(each.error and each.error.kind in _OUTAGES for each in lost)
    return error.kind == "link" or (error.kind == "exhausted" and not had_outage)


def _worked_in(run: Record, root: Path) -> bool:
    """Whether this is the run's worktree. One that was made again lacks the run's work."""
    with suppress(FileNotFoundError):
        if run.in_place and (repository := repository_at(root)):
            return run.in_place.worktree_id == worktree_id(repository)
    return False


def _spend(runs: list[Record]) -> Spend:
    return reduce(Spend.plus, (spend_of(run.result) for run in runs), Spend())


def workflow_fault(error: Error) -> RunError:
    """Turn a run's error into the goal's. A limit of the whole run came from goals.yaml."""
    fault = raised_again(error)
    if not (fault.limit and fault.limit.scope == "run"):
        return fault
    fixes = "retry the goal to allow as much again", f"raise roles.implement.{fault.limit.name}"
    return RunError(fault.kind, fault.cause, *fixes)
