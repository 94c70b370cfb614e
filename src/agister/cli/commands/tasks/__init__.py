"""The commands under `agister tasks`."""

from agister.cli.parser import Parser

# By name: the module that holds the command, and what it does.
_COMMANDS = {
    "register": ("register", "fix an experiment's plan and limits as an action"),
    "submit": ("control", "ask for an action to be run; a key gives one task"),
    "approve": ("control", "let one attempt of a task start"),
    "deny": ("control", "refuse one attempt of a task"),
    "start": ("control", "run an approved attempt in the background"),
    "status": ("status", "show a task, or list the tasks and actions"),
    "cancel": ("control", "stop an attempt for good"),
    "reconcile": ("reconcile", "verify a task's receipts after its worker died, and run nothing"),
    "resume": ("control", "go on with a stopped attempt, under its approval"),
    "retry": ("control", "make a new attempt, which needs a new approval"),
}


def add_arguments(parser: Parser) -> None:
    parser.add_commands(__name__, _COMMANDS)
