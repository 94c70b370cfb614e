"""Turn the flags of `agister run` into a request, and run or forecast it."""

import re
import sys
from collections import Counter
from pathlib import Path

from agister.cli.foreground import redirections, report_unrecorded, run_and_report
from agister.cli.options import labels_of, pairs
from agister.cli.output import is_terminal, print_json, print_note, print_result, table
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import show_saving
from agister.common.errors import AgisterError, RunError
from agister.common.exit_codes import EXIT_CODES
from agister.common.files import decode_text
from agister.common.size_limits import MAX_INPUT, read_limited
from agister.operations.request import following_images, make_request, options_of
from agister.record.request import Request


def run_workflow(args: Arguments) -> int:
    if args.dry_run and args.detach:
        raise AgisterError("--dry-run starts nothing to detach from; give one of the two")
    try:
        request = _request(args)
    except RunError as unrecorded:
        return report_unrecorded(unrecorded, as_json=args.json)
    if args.dry_run:
        return _dry_run(request, args.home_dir, as_json=args.json)
    return run_and_report(request, args)


def _dry_run(request: Request, home: Path, *, as_json: bool) -> int:
    from agister.engine.launcher import InProcess
    from agister.engine.replay.dry_run import Forecaster

    forecaster = Forecaster()
    record = InProcess(home, redirections()).run_in_foreground(request, forecaster)
    forecast = forecaster.forecast(record)
    if as_json:
        print_json(forecast)
    elif record.status != "refused":
        counts = Counter(entry.action for entry in forecast.steps)
        lines = table((entry.action, entry.step, entry.reason or "") for entry in forecast.steps)
        unsure = f", {counts['undecided']} cannot be told yet" if counts["undecided"] else ""
        lines.append(f"{counts['reuse']} would be reused, {counts['run']} would run{unsure}")
        if forecast.reuse and counts["reuse"]:
            lines.append(f"reuse would save {show_saving(forecast.reuse)}")
        print_result("\n".join([*lines, *filter(None, [forecast.rewind])]))
    if error := record.result.error:
        print_note(f"agister: {record.status} ({error.kind}): {error.message}")
    return EXIT_CODES[record.status]


def _request(args: Arguments) -> Request:
    params, text = pairs("--param", args.param), pairs("--text", args.text)
    piped = [name for name, value in params.items() if value == "-" and name not in text]
    if len(piped) > 1:
        raise AgisterError(f"{' and '.join(piped)} both read stdin; only one param can be -")
    for name in piped:
        del params[name]
        text[name] = _stdin(name)
    parsed = {
        "text": text,
        "max_cost_usd": args.max_cost,
        "agent": pairs("--agent", [item if "=" in item else f"*={item}" for item in args.agent]),
        # A model's own name may hold a =, as in gpt[effort=high].
        "model": pairs(
            "--model", [m if re.match(r"[\w*/ -]*=", m) else f"*={m}" for m in args.model]
        ),
    }
    options = options_of(args) | parsed | labels_of(args)
    request = following_images(make_request(args.workflow or "", params, **options), piped)
    if args.pr is None:
        return request
    from agister.delivery.reviews.fetch import with_pull_request

    return with_pull_request(request, args.pr, args.home_dir)


def _stdin(name: str) -> str:
    if is_terminal(sys.stdin):
        print_note(f"reading {name} from the terminal; end it with Ctrl-D")
    try:
        return decode_text(read_limited(sys.stdin.buffer, MAX_INPUT)) if sys.stdin else ""
    except ValueError as error:
        raise RunError("input", f"{name}, read from stdin, {error}") from None
