"""`agister runs cancel`, `pause`, `approve`, `reject` and `message`."""

from agister.cli.options import STORED_RUN_HELP, store_of
from agister.cli.output import command_line, print_note
from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", STORED_RUN_HELP, "run")
    if parser.name == "message":
        parser.value("text", "TEXT", "what to tell the agents")
        parser.value("--step", "NAME", "only this step, or those inside it")
    elif parser.name == "pause":
        parser.value("--step", "NAME", "hold only this step, and those inside it")
    elif parser.name in ("approve", "reject"):
        parser.value("--reason", "TEXT", "recorded, and given to later steps", dest="text")
        parser.value("--step", "NAME", "which approval, if several wait")


def run(args: Arguments) -> None:
    from agister.operations.control import send

    store = store_of(args)
    run_id = store.find(args.run)
    step = vars(args).get("step")
    record = send(store, run_id, args.verb, step, vars(args).get("text"))
    until = f"until `{command_line(store.home, 'runs', 'resume', run_id)}`"
    effects = {
        "cancel": f"is {record.status}",
        "pause": f"starts nothing new {f'in {step} ' if step else ''}{until}",
        "approve": "is approved",
        "reject": "is rejected",
        "message": "has the message, which goes out with the next turn",
    }
    print_note(f"run {run_id} {effects[args.verb]}")
