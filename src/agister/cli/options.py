"""The flags that several commands share, and the values that they stand for."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.record.run_folder import RunFolder
from agister.record.store import Store

if TYPE_CHECKING:
    from agister.record.index.entries import Filter

RUN_HELP = "a run's id, `last`, a unique start or end of an id, or an exported run's folder"
STORED_RUN_HELP = "a run's id, `last`, or a unique start or end of an id"
_EXPORTS_HELP = "read the runs that were exported to DIR, in place of home's"
_ANY, _ALL = "; repeat for any of several", "; repeat for all of several"


def add_run_and_json(parser: Parser) -> None:
    parser.value("run", "RUN", RUN_HELP, "run")
    parser.flag("--json", help="print JSON")


def add_goal_and_json(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    parser.value("goal", "GOAL", "a goal's id, a unique part of it, or `last`")


def add_exports_flag(parser: Parser, about: str = _EXPORTS_HELP) -> None:
    parser.value("--from", "DIR", about, "directory", dest="exports")


def add_filter_flags(parser: Parser, exports_help: str = _EXPORTS_HELP) -> None:
    parser.many("--workflow", "NAME", f"only runs of this workflow{_ANY}", "workflow")
    parser.many("--agent", "NAME", f"only runs that called this agent{_ANY}", "agent")
    parser.many("--status", "STATUS", f"only runs with this status, such as failed{_ANY}")
    parser.value("--repository", "DIR", "only runs in the repository that holds DIR", "directory")
    parser.value("--since", "WHEN", "only runs started since a date, a time, or an age like 7d")
    parser.many("--tag", "TAG", f"only runs with this tag{_ALL}")
    parser.many("--metadata", "KEY=VALUE", f"only runs with this entry{_ALL}")
    parser.many("--model", "MODEL", f"only runs that used this model{_ANY}")
    parser.many("--provider", "NAME", f"only execs with this provider{_ANY}")
    parser.many("--protocol-adapter", "NAME", f"only execs with this protocol adapter{_ALL}")
    parser.many("--capability", "NAME", f"only execs with this capability{_ALL}")
    about = "only execs that were given this flag, whose logs are not redacted"
    parser.flag("--include-raw-output", help=about)
    about = "only runs with each word in a label, tag, param, output, error or changed path"
    parser.value("--search", "WORDS", about)
    add_exports_flag(parser, exports_help)


def pairs(flag: str, items: list[str]) -> dict[str, str]:
    """Parse the NAME=VALUE items of a repeated flag."""
    values: dict[str, str] = {}
    for item in items:
        name, equals, value = item.partition("=")
        if not name or not equals:
            raise AgisterError(f"{flag} {item[:60]!r} has no name; write {flag} NAME=VALUE")
        if name in values:
            raise AgisterError(f"{flag} {name} is given twice; give it once")
        values[name] = value
    return values


def labels_of(args: Arguments) -> dict[str, Any]:
    return {"label": args.label, "tags": args.tag, "metadata": pairs("--metadata", args.metadata)}


def store_of(args: Arguments) -> Store:
    """Return the runs of home, or the exported ones that --from names."""
    home, folder = args.home_dir, vars(args).get("exports")
    if folder is None:
        return Store(home)
    with suppress(RuntimeError):  # an unknown user's home, or a link that loops
        if (exports := Path(folder).expanduser().resolve()).is_dir():
            return Store(home, exports)
    raise AgisterError(f"{folder} is not a directory; give --from the one that export wrote to")


def run_of(args: Arguments, name: str | None = None) -> RunFolder:
    return RunFolder.find(store_of(args), args.run if name is None else name)


def filter_of(args: Arguments) -> "Filter":
    from agister.reports.filters import make_filter

    return make_filter(
        workflows=args.workflow,
        agents=args.agent,
        statuses=args.status,
        repository=args.repository,
        since=args.since,
        tags=args.tag,
        metadata=pairs("--metadata", args.metadata),
        search=args.search,
        providers=args.provider,
        models=args.model,
        protocol_adapters=args.protocol_adapter,
        capabilities=args.capability,
        raw_output=args.include_raw_output,
    )
