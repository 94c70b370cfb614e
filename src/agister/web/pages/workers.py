"""What the board and a goal's page say of a served repository's workers."""

from dataclasses import dataclass
from pathlib import Path

from agister.common.files import digest, hex_of
from agister.delivery.goals.workers import Workers, WorkerView
from agister.operations.board.workers import is_at_work, served_repositories
from agister.record.costs import show_cost
from agister.record.model import Cost
from agister.web.site import Site

_ENDINGS = {  # each one's word, tone and reason
    "finished": ("finished", "completed", "Nothing was left that it could do."),
    "budget": ("out of budget", "paused", "Its budget is spent. A new one goes on from there."),
    "interrupted": ("stopped", "paused", "It was stopped. A new one goes on from there."),
    "lost": ("lost", "lost", "Its process was killed. A new one goes on from there."),
}
_HAS_FAILED = "A goal failed, or could not be merged, published or synced; its card says why."


@dataclass
class Place:
    """A served repository."""

    key: str  # for the ids of elements
    directory: Path
    workers: list[WorkerView]  # the live ones, and the last that ended unless a later one lives
    is_at_work: bool


def places_of(site: Site, only: str | None = None) -> list[Place]:
    listed, places = Workers(site.store.home).all(), []
    for repository, directory in served_repositories(site).items():
        if only not in (None, repository):
            continue
        own = [worker for worker in listed if worker.repository == repository]
        shown = [worker for worker in own if worker.status != "ended"]
        last = max((w for w in own if w.status == "ended"), key=_last_seen, default=None)
        if last and not any(worker.started > _last_seen(last) for worker in shown):
            shown.append(last)
        key = hex_of(digest(repository))[:8]
        places.append(Place(key, directory, shown, any(map(is_at_work, own))))
    return places


def _last_seen(worker: WorkerView) -> str:
    return worker.ended or worker.started


def spending_of(worker: WorkerView) -> str:
    cost = Cost(None if worker.has_unknown_cost else worker.spent_usd, worker.spent_usd)
    cap = worker.options.max_cost_usd
    return f"{show_cost(cost)}, with {'no budget' if cap is None else f'a budget of ${cap:g}'}"


def standing_of(worker: WorkerView) -> tuple[str, str, str]:
    """Return a word for the worker, the status whose colour it takes, and why it ended."""
    if worker.status != "ended":
        return worker.status, "running" if worker.status == "running" else "paused", ""
    if worker.ending == "finished" and worker.has_failed:
        return "finished", "failed", _HAS_FAILED
    return _ENDINGS.get(worker.ending or "", ("failed", "failed", worker.problem or ""))
