"""The commands under `agister runs`."""

from agister.cli.parser import Parser

# By name: the module that holds the command, and what it does.
_COMMANDS = {
    "list": ("list", "list or search the runs, newest first"),
    "show": ("show", "show a run: a short page on a terminal, or else its record as JSON"),
    "report": ("report", "print a run's verdict and findings, for people or for CI"),
    "watch": ("watch", "follow a run until it ends; Ctrl-C leaves it going"),
    "events": ("events", "print a run's events, or its state at one"),
    "ledger": ("ledger", "list a run's exchanges over MCP and A2A, and with skills"),
    "logs": ("logs", "print the logs of commands, agents and verifications"),
    "patch": ("patch", "print what a run changed, for git apply"),
    "apply": ("steering.apply", "bring a --worktree run's result, or another try, to the worktree"),
    "prompt": ("prompt", "print exactly what an agent was sent"),
    "render": ("render", "make a council's deliverable, in any format"),
    "diff": ("diff", "compare two runs, from the step where they part"),
    "lineage": ("lineage", "show a run's ancestors and descendants"),
    "stats": ("stats", "sum up cost, time, pass rate and repairs"),
    "handoff": ("cards", "print a card from which to take over a run"),
    "next": ("cards", "print the commands that carry a run on"),
    "context": ("cards", "print a card of the newest runs"),
    "trace": (
        "trace",
        "send a run as OpenTelemetry spans, to where OTEL_EXPORTER_OTLP_ENDPOINT says",
    ),
    "verify": ("archive.verify", "check that runs are as they were written"),
    "export": ("archive.export", "copy runs out of the store, checking each file"),
    "delete": ("archive.delete", "delete runs from the store, after asking"),
    "prune": ("archive.delete", "delete old runs from the store, after asking"),
    "fix": ("steering.fix", "send a review's findings to the agent that made the change"),
    "resume": ("steering.resume", "go on with a paused, failed, interrupted or lost run"),
    "open": ("open", "go on with a call's session yourself, in the agent's own terminal program"),
    "cancel": ("steering.control", "end a live run; its changes stay where they were made"),
    "pause": ("steering.control", "let a live run start nothing new until it is resumed"),
    "approve": ("steering.control", "answer a waiting approval or tool call with yes"),
    "reject": ("steering.control", "answer a waiting approval or tool call with no"),
    "message": (
        "steering.control",
        "add to the instructions of a live run's agents, from their next turn on",
    ),
}


def add_arguments(parser: Parser) -> None:
    parser.add_commands(__name__, _COMMANDS)
