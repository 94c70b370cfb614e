"""`agister runs prompt`."""

from typing import Any

from agister.cli.commands.runs.patch import warn_if_redacted
from agister.cli.options import add_run_and_json, run_of
from agister.cli.output import print_bytes, print_json, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.text import listing
from agister.record.model import Turn
from agister.record.run_folder import RunFolder
from agister.reports import files


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    parser.value("step", "STEP", "the step's full name")
    parser.value("--turn", "N", "print this turn, in place of the first", type=int)


def run(args: Arguments) -> None:
    run = run_of(args)
    turns = files.turns_of(run.record, args.step, args.turn)
    warn_if_redacted(run, [turn.message for turn in turns if turn.message])
    if args.json:
        entries = [_turn_json(run, turn) for turn in turns]
        print_json({"run_id": run.record.run_id, "step": args.step, "turns": entries})
        return
    print_bytes(files.message_of(run, turns[0]))
    if turns[0].resumed:
        print_note("this turn went on in a session, so the agent also knew what was said before")
    if later := [f"{turn.number} ({turn.kind})" for turn in turns[1:]]:
        print_note(f"later turns: {listing(later)}; --turn N prints one")


def _turn_json(run: RunFolder, turn: Turn) -> dict[str, Any]:
    fields = ("number", "kind", "agent", "model", "resumed", "argv", "message")
    text = files.message_of(run, turn).decode(errors="replace") if turn.message else None
    return {name: getattr(turn, name) for name in fields} | {"text": text}
