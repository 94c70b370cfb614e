"""`agister install`, and the offer of a plan that `init` shares with it."""

import difflib
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from agister.cli.commands.check import diagnostic_lines
from agister.cli.output import command_line, confirm, print_note, print_result
from agister.cli.parser import Parser
from agister.common.errors import AgisterError
from agister.common.files import decode_text
from agister.common.home import find_home
from agister.common.text import count
from agister.plan.check import Diagnostic, check_settings
from agister.plan.resolver import Resolver
from agister.settings import backups
from agister.settings.catalog import Settings
from agister.settings.install import (
    Change,
    Files,
    Installation,
    carry_out,
    plan_install,
    plan_restore,
    require_room,
    write_files,
)
from agister.settings.layers import find_layers
from agister.settings.problems import newer_version_line


def add_arguments(parser: Parser) -> None:
    parser.value("folder", "DIR", "a folder laid out like the settings", "directory", nargs="?")
    parser.value("--restore", "STAMP", "undo the install that made this backup")
    parser.flag("--yes", "-y", help="do not ask before writing")


def run(args: Namespace) -> int:
    home = find_home(args.home)
    if (args.folder is None) == (args.restore is None):
        raise AgisterError("give either a folder to install or --restore STAMP")
    if args.restore is not None:
        offer(plan_restore(home, args.restore), yes=args.yes, must_pass=False)
    else:
        offer(plan_install(home, Path(args.folder)), yes=args.yes)
    return 0


def offer(installation: Installation, *, yes: bool, must_pass: bool = True) -> None:
    home = installation.home
    print_result(f"plan for {home}:")
    for change in installation.changes:
        print_result("\n".join(_change_lines(change)))
    for note, path in installation.notes:
        print_result(f"  {note}  {path}")
    if not installation.changes:
        if backups.cut_off(home):
            carry_out(installation)
        print_result("nothing to write")
        return
    require_room(installation)
    _check_staged(installation, must_pass=must_pass)
    confirm(f"Change {count(len(installation.changes), 'file')} in {home}?", yes=yes)
    undo = command_line(home, "install", "--restore", str(carry_out(installation)))
    print_result(f"changed {count(len(installation.changes), 'file')}; to undo it: {undo}")


def _change_lines(change: Change) -> Iterator[str]:
    if change.old is None or change.new is None:
        yield f"  {'create' if change.old is None else 'remove'}  {change.path}"
        return
    yield f"  replace  {change.path}"
    try:
        old, new = (decode_text(data).splitlines() for data in (change.old, change.new))
    except ValueError:
        yield "      (not text)"
        return
    diff = list(
        difflib.unified_diff(old, new, f"home/{change.path}", f"new/{change.path}", lineterm="")
    )
    yield from (f"      {line}" for line in diff or ["(only the encoding or line endings differ)"])


def _problems(files: Files) -> list[Diagnostic]:
    with tempfile.TemporaryDirectory(prefix="agister-staged-") as staged:
        write_files(Path(staged), files)
        report = check_settings(Resolver(Settings(find_layers(Path(staged), None))))

    def unstaged(text: str) -> str:
        return text.replace(f"{staged}/", "")

    return [
        structs.replace(
            p, file=unstaged(p.file), message=unstaged(p.message), fix=p.fix and unstaged(p.fix)
        )
        for p in report.problems
    ]


def _check_staged(installation: Installation, *, must_pass: bool) -> None:
    """A problem that home has already, in a file that stays, does not stand in the way."""
    problems = _problems(installation.result())
    if not problems:
        return
    written = {change.path for change in installation.changes}
    known = {(p.file, p.field, p.message) for p in _problems(installation.seen)}
    new = [p for p in problems if p.file in written or (p.file, p.field, p.message) not in known]
    if not new or not must_pass:
        print_result("\n".join(diagnostic_lines("warning", problems)))
        return
    print_note("\n".join(diagnostic_lines("error", new)))
    said = f"the result would have {count(len(new), 'problem')}, so nothing was written"
    unknown = sum(problem.unknown for problem in new)
    raise AgisterError(f"{said}\n{newer_version_line(unknown)}" if unknown else said)
