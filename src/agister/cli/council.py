"""`agister council`."""

from argparse import Namespace
from pathlib import Path

from msgspec import structs

from agister.cli.arguments import marks_of
from agister.cli.run import carry_out
from agister.common.errors import AgisterError
from agister.common.files import decode_text
from agister.common.home import find_home
from agister.engine.council.asking import council_request
from agister.engine.inputs import MAX_INPUT
from agister.engine.requests import checked_marks


def council(args: Namespace) -> int:
    home = find_home(args.home)
    request = council_request(
        home,
        Path(args.dir or ".").absolute(),
        args.topic,
        description=args.description,
        documents={name: _read(name) for name in args.file},
        mode=args.mode,
        council=args.council,
        size=args.size,
        agent=args.agent,
        outputs=[name.strip() for given in args.output for name in given.split(",")],
        guardrails={
            "timeout": args.timeout,
            "max_cost_usd": args.max_cost,
            "max_calls": args.max_calls,
            "max_rounds": args.max_rounds,
        },
    )
    marks = checked_marks(**marks_of(args))
    request = structs.replace(request, allow_dirty=args.allow_dirty, wait=args.wait, **marks)
    return carry_out(request, home, args)


def _read(name: str) -> str:
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(MAX_INPUT + 1)
        if len(data) > MAX_INPUT:
            raise ValueError("is over the limit of 16 MiB for an input; give less")
        return decode_text(data)
    except OSError as error:
        why = (error.strerror or "").lower()
        raise AgisterError(f"--file: cannot read {name!r} ({why}); name a text file") from None
    except (ValueError, RuntimeError) as error:  # the second is an unknown ~user
        raise AgisterError(f"--file: {name!r} {error}") from None
