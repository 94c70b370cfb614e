"""`agister gate`."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from agister.cli.foreground import redirections, send_trace_or_warn, showing_progress
from agister.cli.output import command_line, print_json, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal import progress
from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text
from agister.common.size_limits import MAX_SUBJECT, require_within
from agister.common.text import listing
from agister.delivery.gate.model import GateOptions, Item, Summary
from agister.record.costs import show_cost
from agister.record.journal import Observer
from agister.record.model import Record
from agister.record.request import Request

if TYPE_CHECKING:
    from agister.delivery.gate.runs import GateRuns

_PATHS = ("issue", "constraints", "decisions", "out")
_TEXTS = ("title", "message", "implement", "review", "advisor")


def add_arguments(parser: Parser) -> None:
    parser.epilog = (
        "exit codes: 0 no major is left, 1 something else stopped the step, 3 ask the owner,\n"
        "            4 a review hit a provider limit, 5 a second point was left open,\n"
        "            64 usage"
    )
    value = parser.value
    about = "the issue that the step makes true: its text as written, or its URL on a forge"
    value("--issue", "FILE|URL", about, "file", required=True)
    value("--title", "TEXT", "the step's name (default: the issue's first line)")
    value("--constraints", "FILE", "what the owner said of the step, as written")
    for flag, about, default in (
        ("--implement", "implements and fixes", "implement_default"),
        ("--review", "reviews", "code_review"),
        ("--advisor", "decides an open point", "advisor_default"),
    ):
        about = f"the workflow that {about} (default: {default})"
        value(flag, "WORKFLOW", about, "workflow", default=default)
    value("--decisions", "FILE", "the decisions record (default: DECISIONS.md at the root)")
    value("--base", "REV", "review the commits since this one (default: HEAD at the start)")
    value("--message", "TEXT", "the subject of the step's commit (default: the title)")
    about = "where the briefs go (default: a new folder in <home>/gates)"
    value("--out", "DIR", about, "directory")
    about = "with --base: start at the review of what is committed"
    value("--from", "review", about, choices=("review",), dest="start")
    about = "with --from: how many reviews have counted, 0 to 2"
    value("--reviews", "N", about, type=int, choices=range(3))
    about = "start no turn once the step's runs have together spent this much"
    value("--max-cost", "USD", about, type=float)
    parser.flag(
        "--sandbox", help="run every agent, command and check in a sandbox, but not git's hooks"
    )
    parser.add_dir("work in the worktree that holds DIR, with DIR's layers")
    parser.flag("--json", help="print the summary as JSON")


def run(args: Arguments) -> int:
    from agister.delivery.gate.loop import run_gate

    summary = run_gate(_options(args), args.home_dir, terminal_runs(args.home_dir))
    if args.json:
        print_json(summary)
    else:
        print_result(summary_text(summary))
    return summary.exit_code


def terminal_runs(home: Path) -> "GateRuns":
    """Have the gate's runs execute in this process, and show on stderr."""
    from agister.delivery.gate.runs import GateRuns
    from agister.delivery.stop_signals import StopSignals
    from agister.engine.launcher import InProcess

    def watch(request: Request) -> AbstractContextManager[Observer]:
        print_note(f"== {request.metadata['gate_role']}: {request.workflow}")
        return showing_progress(home)

    def report(record: Record) -> None:
        print_note("\n".join(progress.summary(record)))
        send_trace_or_warn(record, home)

    def warn(warning: str) -> None:
        print_note(f"warning: {warning}")

    logs = redirections()
    return GateRuns(lambda own: InProcess(home, [*logs, *own]), StopSignals(), watch, report, warn)


def _check(args: Arguments) -> None:
    from agister.operations.request import checked_limits

    checked_limits(None, args.max_cost)
    if args.start and args.base is None:
        raise AgisterError("--from review needs the commit where the step started; give --base")
    if args.reviews is not None and not args.start:
        raise AgisterError("--reviews counts the reviews of a resumed step; give --from review too")
    for name in (*_PATHS, *_TEXTS, "base"):
        if (value := getattr(args, name)) is not None and not value.strip():
            raise AgisterError(f"--{name} is empty; give it a value")
        if value and readable(value) != value:
            raise AgisterError(f"--{name} is not UTF-8 text; convert it")


def _options(args: Arguments) -> GateOptions:
    _check(args)
    directory = Path(os.path.realpath(args.directory))
    paths = {name: Path(getattr(args, name)).absolute() for name in _PATHS if getattr(args, name)}
    if args.decisions:
        paths["decisions"] = directory / args.decisions
    texts = {name: getattr(args, name) for name in _TEXTS if getattr(args, name)}
    for name, text in texts.items():
        require_within(f"--{name}", text, MAX_SUBJECT)
    named = {**paths, **texts}
    if args.issue.strip().lower().startswith(("https://", "http://")):
        named["issue"] = args.issue.strip()
    words = [f"--{name}={value}" for name, value in {**named, "dir": directory}.items()]
    words += ["--sandbox"] if args.sandbox else []
    words += [f"--max-cost={args.max_cost:g}"] if args.max_cost else []
    return GateOptions(
        directory=directory,
        command=command_line(args.home_dir, "gate", *words, *(["--json"] if args.json else [])),
        base=args.base or "HEAD",
        from_review=bool(args.start),
        reviews=args.reviews or 0,
        sandbox=args.sandbox,
        max_cost_usd=args.max_cost,
        redirections=redirections(),
        **named,
    )


def _item(item: Item) -> str:
    place = ":".join(str(item[key]) for key in ("file", "line") if item.get(key))
    title = as_text(item.get("title", item)) + (f" ({place})" if place else "")
    details = [as_text(item[key]) for key in ("reason", "action") if item.get(key)]
    return "\n".join([title, *details])


def summary_text(summary: Summary) -> str:
    lists = {
        "runs": table((run.run_id, run.role, run.workflow, run.status) for run in summary.runs),
        "commits": [f"{commit.commit[:12]}  {commit.subject}" for commit in summary.commits],
        "majors": list(map(_item, summary.majors)),
        "minors": list(map(_item, summary.minors)),
        "deferred": list(map(_item, summary.deferred)),
        "records": [f"{record.id}: {record.title} ({record.path})" for record in summary.records],
        "open": summary.open,
    }
    facts = {"base": summary.base, "reviews": str(summary.reviews), "out": summary.out}
    facts["cost"] = show_cost(summary.cost)
    lines = [f"{name}: {value or 'none'}" for name, value in facts.items()]
    for name, entries in lists.items():
        lines.append(f"{name}:" if entries else f"{name}: none")
        lines += ("  " + entry.replace("\n", "\n    ") for entry in entries)
    if summary.ignored:
        lines.append(
            "warning: the verification saw new files that git ignores, so no commit holds them"
            f" ({listing(summary.ignored)}); if the work needs them, stop ignoring and commit them"
        )
    return "\n".join([*lines, f"reason: {summary.reason}"])
