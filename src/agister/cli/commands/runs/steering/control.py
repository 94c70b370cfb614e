"""`agister runs cancel`, `pause`, `approve`, `reject` and `message`."""

from agister.cli.options import STORED_RUN_HELP, store_of
from agister.cli.output import command_line, print_json, print_note
from agister.cli.parser import Arguments, Parser
from agister.record.model import Record
from agister.record.store import Store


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
        parser.value("--id", "ID", "answer only the request with this id")
    if parser.name == "approve":
        about = "run the tool call with these arguments, in place of the agent's"
        parser.value("--args", "JSON", about, dest="edited_args")
    parser.flag("--json", help="print the run's id and status as JSON")


def run(args: Arguments) -> None:
    from agister.operations.control import send
    from agister.operations.last_run import run_to_steer

    store = store_of(args)
    run_id = run_to_steer(store, args.run)
    step = vars(args).get("step")
    if args.verb in ("approve", "reject"):
        _answer(store, run_id, args)
        return
    record = send(store, run_id, args.verb, step, vars(args).get("text"))
    until = f"until `{command_line(store.home, 'runs', 'resume', run_id)}`"
    effects = {
        "cancel": f"is {record.status}",
        "pause": f"starts nothing new {f'in {step} ' if step else ''}{until}",
        "message": "has the message, which goes out with the next turn",
    }
    report_effect(record, f"run {run_id} {effects[args.verb]}", as_json=args.json)


def report_effect(record: Record, message: str, *, as_json: bool) -> None:
    """Say what a command has done to a live run."""
    print_note(message)
    if as_json:
        print_json({"run_id": record.run_id, "status": record.status, "message": message})


def _answer(store: Store, run_id: str, args: Arguments) -> None:
    from agister.cli.terminal.progress import how_to_answer
    from agister.operations.control import OrderRefused, answer
    from agister.record.approvals import open_approvals, parse_edit

    typed = vars(args).get("edited_args")
    edited = None if typed is None else parse_edit(typed)
    waiting = open_approvals(store.read(run_id))
    calls = [approval for approval in waiting if approval.tool]
    try:
        record = answer(
            store,
            run_id,
            args.verb,
            key=args.id,
            step=args.step,
            reason=args.text,
            edited_args=edited,
        )
    except OrderRefused:
        for approval in calls if args.id is None else ():
            print_note(how_to_answer(store.home, run_id, approval))
        raise
    is_call = any(call.key == args.id for call in calls) if args.id else calls == waiting != []
    what = f"the tool call in run {run_id}" if is_call else f"run {run_id}"
    effect = "rejected" if args.verb == "reject" else "approved"
    how = "" if edited is None else ", with your arguments"
    report_effect(record, f"{what} is {effect}{how}", as_json=args.json)
