"""The flags of `agister run`."""

from agister.cli.parser import Parser


def result_flags(command: Parser) -> None:
    command.flag("--json", help="print the whole result as JSON, not only the output")
    command.flag("--quiet", "-q", help="print no progress; warnings and errors still show")
    command.flag("--wait", help="queue for a worktree that is in use")
    command.flag("--detach", help="print the run's id once it is admitted, and leave it going")


def run(run: Parser) -> None:
    run.set_defaults(handler="run:run")
    run.value(
        "workflow",
        "WORKFLOW",
        "its name, as in `agister workflow list`; with --reuse it may be left out",
        "workflow",
        nargs="?",
    )
    run.many("--param", "NAME=VALUE", "set a param; a VALUE of - reads its text from stdin")
    run.many("--text", "NAME=TEXT", "give a file param's text in place of a path")
    run.value("--dir", "DIR", "work in the worktree that holds DIR, with DIR's layers", "directory")
    result_flags(run)
    run.value("--timeout", "DURATION", "stop the run after this long, such as 90s or 1h30m")
    run.value("--max-cost", "USD", "start no turn once this much is spent", type=float)
    run.many("--agent", "[NODE=]AGENT", "bind one node, or all, to another agent", "agent")
    run.value("--fail-if", "EXPRESSION", "fail a completed run if this is true of `output`")
    run.flag("--allow-dirty", help="start from uncommitted changes; the patch leaves them out")
    run.value(
        "--reuse",
        "RUN",
        "repeat RUN (an id, `last` or an exported folder), taking each step that has not changed",
        "run",
    )
    run.flag(
        "--rewind", help="with --reuse: drop what later steps wrote, after saving a patch of it"
    )
    run.flag("--dry-run", help="spend nothing; say what would be reused, what would run, and why")
    run.value("--settings-from", "REV", "read the repository's layers from this commit")
    run.value(
        "--continue",
        "RUN",
        "give the agent of an earlier one-call run more to do, in the same session",
        "run",
        dest="continue_run",
    )
    run.value(
        "--goal",
        "RUN[:INPUT]",
        "record that this run serves that run's INPUT (default: goal)",
        "run",
    )
    run.value("--answers", "RUN", "record that this run answers that run's judgement", "run")
    mark_flags(run)


def mark_flags(command: Parser) -> None:
    command.value("--label", "TEXT", "a name for the run, shown in listings")
    command.many("--tag", "TAG", "a word to find the run by; repeat for more")
    command.many("--metadata", "KEY=VALUE", "a fact to find the run by; repeat for more")
