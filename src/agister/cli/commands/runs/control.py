"""`agister runs cancel`, `pause`, `approve`, `reject` and `message`."""

from argparse import Namespace

from agister.cli.options import (
    STORED_RUN_HELP,
)
from agister.cli.output import command_line, print_note
from agister.cli.parser import Parser
from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.common.text import is_blank
from agister.operations.control import deliver
from agister.record.mailbox import ControlMessage
from agister.record.store import Store


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", STORED_RUN_HELP, "run")
    if parser.name == "message":
        parser.value("text", "TEXT", "what to tell them")
        parser.value("--step", "NAME", "only this step, or those inside it")
    elif parser.name == "pause":
        parser.value("--step", "NAME", "hold only this step, and those inside it")
    elif parser.name in ("approve", "reject"):
        parser.value("--reason", "TEXT", "recorded, and given to later steps", dest="text")
        parser.value("--step", "NAME", "which approval, if several wait")


def run(args: Namespace) -> int:
    home = find_home(args.home)
    store = Store(home)
    run_id = store.find(args.run)
    step, text = vars(args).get("step"), vars(args).get("text")
    if args.verb == "message" and is_blank(text or ""):
        raise AgisterError("the message is empty; give the text that the agent should get")
    if step == "":  # as from an unset variable
        raise AgisterError("--step is empty; name a step, or leave the flag out")
    step, text = (given and given.encode(errors="replace").decode() for given in (step, text))
    verb = "hold" if args.verb == "pause" and step else args.verb
    record = deliver(store, run_id, ControlMessage(verb, step, text))
    going_on = f"until `{command_line(home, 'runs', 'resume', run_id)}`"
    said = {
        "cancel": f"is {record.status}",
        "pause": f"starts nothing new {going_on}",
        "hold": f"starts nothing new in {step} {going_on}",
        "approve": "is approved",
        "reject": "is rejected",
        "message": "has the message, which goes out with the next turn",
    }
    print_note(f"run {run_id} {said[verb]}")
    return 0
