"""The commands under `agister goals`."""

from agister.cli.parser import Parser

# By name: the module that holds the command, and what it does.
_COMMANDS = {
    "add": ("add", "queue a request or an issue"),
    "list": ("list", "list the unfinished goals of every repository"),
    "show": ("show", "show a goal's rounds and evidence"),
    "work": ("work", "work on this repository's goals"),
    "sync": ("sync", "answer what happened to the pull requests of published goals"),
    "pause": ("control", "let a goal start nothing new until retry or accept"),
    "cancel": ("control", "end a goal; its branch is kept"),
    "retry": ("control", "let a failed or paused goal go on when `work` runs"),
    "accept": ("accept", "merge the commits that were judged"),
    "decline": ("control", "send a goal back for another round"),
    "publish": ("publish", "push the judged commit, and open a draft pull request"),
}


def add_arguments(parser: Parser) -> None:
    parser.add_commands(__name__, _COMMANDS)
