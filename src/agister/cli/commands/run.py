"""`agister run`."""

from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    about = "its name, as in `agister workflow list`; with --reuse it may be left out"
    parser.value("workflow", "WORKFLOW", about, "workflow", nargs="?")
    parser.many("--param", "NAME=VALUE", "set a param; a VALUE of - reads its text from stdin")
    parser.many("--text", "NAME=TEXT", "give a file param's text in place of a path")
    parser.add_dir("work in the worktree that holds DIR, with DIR's layers")
    parser.add_result_flags()
    parser.value("--timeout", "DURATION", "stop the run after this long, such as 90s or 1h30m")
    parser.value("--max-cost", "USD", "start no turn once this much is spent", type=float)
    parser.many("--agent", "[NODE=]AGENT", "bind one node, or all, to another agent", "agent")
    parser.many("--model", "[NODE=]MODEL", "run one node, or all, on another model")
    parser.value("--fail-if", "EXPRESSION", "fail a completed run if this is true of `output`")
    parser.flag("--allow-dirty", help="start from uncommitted changes; the patch leaves them out")
    about = "work in a private checkout, and leave the worktree as it is; see `agister runs apply`"
    parser.flag("--worktree", help=about)
    about = "review this pull request in a fork, with the settings of its base"
    parser.value("--pr", "N|URL", about)
    parser.flag("--sandbox", help="run every agent, command and check in a sandbox")
    parser.value(
        "--reuse",
        "RUN",
        "repeat RUN (an id, `last` or an exported folder), taking each step that has not changed",
        "run",
    )
    about = "with --reuse: drop what later steps wrote, after saving a patch of it"
    parser.flag("--rewind", help=about)
    about = "spend nothing; say what would be reused, what would run, and why"
    parser.flag("--dry-run", help=about)
    parser.value("--settings-from", "REV", "read the repository's layers from this commit")
    about = "give the agent of an earlier one-call run more to do, in the same session"
    parser.value("--continue", "RUN", about, "run", dest="continue_run")
    about = "record that this run serves that run's INPUT (default: goal)"
    parser.value("--goal", "RUN[:INPUT]", about, "run")
    parser.value("--answers", "RUN", "record that this run answers that run's judgement", "run")
    parser.add_label_flags()


def run(args: Arguments) -> int:
    from agister.cli.run_workflow import run_workflow  # slow, and --help needs none of it

    return run_workflow(args)
