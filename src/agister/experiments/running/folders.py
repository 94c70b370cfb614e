"""Where attempts work: `<home>/attempts/<bundle>/<name>/`, and clearing up there after a kill."""

from collections.abc import Iterable
from pathlib import Path

from agister.common.files import digest, hex_of
from agister.common.home import state_folder
from agister.common.processes.process_tree import ProcessTree
from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.model import Slot
from agister.experiments.running.stored import read_intent
from agister.record.store import Store, is_run_id
from agister.worktree.checkout.files import remove_tree

ATTEMPTS = "attempts"


def work_folder(home: Path, bundle: Bundle, name: str) -> Path:
    return state_folder(home, ATTEMPTS) / bundle.folder.name / name


def owner_of(work: Path) -> str:
    """Return the mark of the processes that work there outside a run, such as a set-up's."""
    return f"attempt{hex_of(digest(bytes(work)))[:16]}"


def end_processes(home: Path, work: Path, run_ids: Iterable[str]) -> None:
    """End those that work there, and those of these runs but for any that a person has resumed."""
    store = Store(home)
    for owner in (owner_of(work), *(each for each in run_ids if not store.is_live(each))):
        ProcessTree(owner).end()


def remove_work(home: Path, work: Path, run_ids: Iterable[str]) -> None:
    """Remove an attempt's checkout, after the forks that its runs have kept for a resume."""
    for run_id in filter(is_run_id, run_ids):
        remove_tree(home / "forks" / run_id)
    remove_tree(work)


def clear_up(home: Path, bundle: Bundle, series: str, to_keep: list[Slot]) -> None:
    """End what a dead runner left running, and remove the checkouts that nothing goes on in.

    Unfinished attempts of those slots keep theirs, and so do those of other series.
    """
    keys = {slot.key for slot in to_keep}
    folder = home / ATTEMPTS / bundle.folder.name
    for work in sorted(folder.glob("*")):
        attempt = bundle.folder / "attempts" / work.name
        intent = read_intent(attempt)
        end_processes(home, work, run_ids := intent.runs if intent else {})
        is_wanted = intent and (intent.series != series or work.name.partition("-")[0] in keys)
        if not is_wanted or (attempt / RECEIPT).exists():
            remove_work(home, work, run_ids)
