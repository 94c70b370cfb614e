"""The commands under `agister runs`."""

from agister.cli.flags import cards, comparing, finding, keeping, reading, tracing
from agister.cli.flags.run import result_flags
from agister.cli.parser import Group, Parser

WHICH = "a run's id, `last`, or a unique start or end of an id"


def runs(parser: Parser) -> None:
    runs = parser.group()
    listing = runs.command("list", "list or search the runs, newest first", "listing:list_runs")
    finding.filter_flags(listing)
    listing.value("--limit", "N", "list only N (on a terminal, 40 unless given)", type=int)
    listing.value("--before", "RUN", "list only runs older than this one: the next page", "run")
    listing.value("--offset", "N", "pass over the newest N", type=int, default=0)
    listing.flag("--json", help="print JSON")
    show = runs.command("show", "print a run's record as JSON", "runs:show")
    show.value("run", "RUN", finding.WHICH, "run")
    show.value("--step", "NAME", "print only this step's call")
    show.flag("--json", help="the record is always JSON")
    watch = runs.command(
        "watch", "follow a run until it ends; Ctrl-C leaves it going", "runs:watch"
    )
    watch.value("run", "RUN", finding.WHICH, "run")
    for part in (reading, comparing, cards, tracing, keeping):
        part.add(runs)
    _control(runs)


def _control(runs: Group) -> None:
    resume = runs.command(
        "resume", "go on with a paused, failed, interrupted or lost run", "control:resume"
    )
    resume.value("run", "RUN", WHICH, "run")
    resume.value("--timeout", "DURATION", "a new limit, which counts the time already used")
    resume.value("--max-cost", "USD", "a new limit, which counts what is already spent", type=float)
    resume.value(
        "--max-calls", "N", "a council's new limit, which counts its calls so far", type=int
    )
    resume.value("--max-rounds", "N", "a council's new limit on its rounds of debate", type=int)
    resume.flag("--allow-dirty", help="go on although HEAD or the worktree has changed since")
    result_flags(resume)
    verbs = {
        "cancel": "end a live run; its changes stay in the worktree",
        "pause": "let a live run start nothing new until it is resumed",
        "approve": "answer a waiting approval with yes",
        "reject": "answer a waiting approval with no",
        "message": "add to the instructions of a live run's agents, from their next turn on",
    }
    for verb, about in verbs.items():
        command = runs.command(verb, about, "control:order")
        command.set_defaults(verb=verb)
        command.value("run", "RUN", WHICH, "run")
        if verb == "message":
            command.value("text", "TEXT", "what to tell them")
            command.value("--step", "NAME", "only this step, or those inside it")
        elif verb == "pause":
            command.value("--step", "NAME", "hold only this step, and those inside it")
        elif verb in ("approve", "reject"):
            command.value("--reason", "TEXT", "recorded, and given to later steps", dest="text")
            command.value("--step", "NAME", "which approval, if several wait")
