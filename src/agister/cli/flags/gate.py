"""The flags of `agister gate`."""

from agister.cli.parser import Parser


def gate(parser: Parser) -> None:
    parser.set_defaults(handler="gate:gate")
    parser.epilog = (
        "exit codes: 0 no major is left, 1 something else stopped the step, 3 ask the owner,\n"
        "            4 a review hit a provider limit, 5 a second point was left open,\n"
        "            64 usage"
    )
    value = parser.value
    value("--issue", "FILE", "the issue's text that the step makes true, as written", required=True)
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
    value(
        "--out", "DIR", "where the briefs go (default: a new folder in <home>/gates)", "directory"
    )
    about = "with --base: start at the review of what is committed"
    value("--from", "review", about, choices=("review",), dest="start")
    value(
        "--reviews",
        "N",
        "with --from: how many reviews have counted, 0 to 2",
        type=int,
        choices=range(3),
    )
    value("--dir", "DIR", "work in the worktree that holds DIR, with DIR's layers", "directory")
    parser.flag("--json", help="print the summary as JSON")
