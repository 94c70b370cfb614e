"""From the flags that choose runs to a store, a run or a filter."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from agister.cli.arguments import pairs
from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.record.index.entries import Filter
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.filters import make_filter


def store_of(args: Namespace) -> Store:
    home, given = find_home(args.home), vars(args).get("exports")
    if given is None:
        return Store(home)
    with suppress(RuntimeError):  # an unknown user's home, or a link that loops
        if (exports := Path(given).expanduser().resolve()).is_dir():
            return Store(home, exports)
    raise AgisterError(f"{given} is not a directory; give --from the one that export wrote to")


def run_of(args: Namespace, name: str | None = None) -> RunFolder:
    return RunFolder.find(store_of(args), args.run if name is None else name)


def filter_of(args: Namespace) -> Filter:
    return make_filter(
        workflows=args.workflow,
        agents=args.agent,
        statuses=args.status,
        repository=args.repository,
        since=args.since,
        tags=args.tag,
        metadata=pairs("--metadata", args.metadata),
        search=args.search,
    )
