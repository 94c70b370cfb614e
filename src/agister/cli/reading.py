"""`agister runs logs`, `patch` and `prompt`."""

import base64
from argparse import Namespace
from typing import Any

from msgspec import structs

from agister.cli.finding import run_of
from agister.cli.output import emit, emit_exactly, emit_json, tell
from agister.common.text import listing, one_line, printable
from agister.record.log.codec import DamagedRun
from agister.record.model import Artifact, Turn
from agister.record.redact import scrubber_of
from agister.record.run_folder import RunFolder
from agister.reports import files as reading


def logs(args: Namespace) -> int:
    run = run_of(args)
    reading.check_step(run.record, args.step)
    parts = reading.logs_of(run.record, args.step)
    scrubber, shown, code = scrubber_of(run.record.request), [], 0
    for part in parts:
        try:
            text = scrubber.text(reading.read(run, part.artifact).decode(errors="replace"))
        except DamagedRun as damage:  # the others are still worth reading
            tell(f"agister: {damage}")
            text, code = None, damage.exit_code
        if args.json:
            shown.append(_about(part) | {"text": text})
        elif text is not None:
            title = one_line(f"{part.step}: {part.artifact.path}", 500)
            emit(printable(f"==> {title} <==\n{text}"))
    if args.json:
        emit_json({"run_id": run.record.run_id, "logs": shown})
    elif not parts:
        tell("there are no logs; one is kept when a program that printed something ends")
    return code


def patch(args: Namespace) -> int:
    run = run_of(args)
    parts = reading.patches_of(run.record, args.step)
    data = b"".join(reading.read(run, part.artifact) for part in parts)
    if args.json:
        files = [_about(part) for part in parts]
        emit_json({"run_id": run.record.run_id, "patches": files, **_content(data)})
    elif parts:
        emit_exactly(data)
    else:
        tell("nothing was changed, so there is no patch")
    _warn_if_redacted(run, [part.artifact for part in parts])
    if any(state.reverted and state.step == args.step for state in run.record.steps):
        tell(f"the changes of {args.step} were taken back")
    return 0


def prompt(args: Namespace) -> int:
    run = run_of(args)
    turns = reading.turns_of(run.record, args.step, args.turn)
    _warn_if_redacted(run, [turn.message for turn in turns if turn.message])
    if args.json:
        sent = [_sent(run, turn) for turn in turns]
        emit_json({"run_id": run.record.run_id, "step": args.step, "turns": sent})
        return 0
    emit_exactly(reading.message_of(run, turns[0]))
    if turns[0].resumed:
        tell("this turn went on in a session, so the agent also knew what was said before")
    if later := [f"{turn.number} ({turn.kind})" for turn in turns[1:]]:
        tell(f"later turns: {listing(later)}; --turn N prints one")
    return 0


def _warn_if_redacted(run: RunFolder, files: list[Artifact]) -> None:
    mark = run.record.redacted
    if mark and (paths := {*mark.changed, *mark.dropped} & {file.path for file in files}):
        tell(f"warning: this copy is redacted, so {listing(sorted(paths))} is not the original")


def _about(part: reading.Part) -> dict[str, Any]:
    return {"step": part.step, "kind": part.kind, **structs.asdict(part.artifact)}


def _sent(run: RunFolder, turn: Turn) -> dict[str, Any]:
    facts = ("number", "kind", "agent", "model", "resumed", "argv", "message")
    text = reading.message_of(run, turn).decode(errors="replace") if turn.message else None
    return {name: getattr(turn, name) for name in facts} | {"text": text}


def _content(data: bytes) -> dict[str, str | None]:
    try:
        return {"text": data.decode(), "base64": None}
    except UnicodeDecodeError:
        return {"text": None, "base64": base64.b64encode(data).decode()}
