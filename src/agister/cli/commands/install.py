"""`agister install`."""

import difflib
import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from agister.cli.output import (
    command_line,
    confirm,
    print_json,
    print_lines,
    print_note,
    print_result,
    prose_on_stderr,
)
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.diagnostics import diagnostic_lines, settings_error
from agister.common.errors import AgisterError
from agister.common.files import decode_text
from agister.common.secrets.shown_settings import redact_setting
from agister.common.text import count
from agister.operations.setting_up.git_address import is_address, parse_address
from agister.settings import backups
from agister.settings.install import (
    Change,
    Installation,
    apply_installation,
    plan_install,
    plan_restore,
    require_room,
)


def add_arguments(parser: Parser) -> None:
    about = "a folder laid out like the settings, or GIT_URL@REV for one in a repository"
    parser.value("folder", "DIR", about, "directory", nargs="?")
    about = "with GIT_URL@REV: the folder in the repository (default: .agister, or else its root)"
    parser.value("--path", "PATH", about)
    parser.value("--restore", "STAMP", "undo the install that made this backup")
    parser.flag("--yes", "-y", help="do not ask before writing")
    parser.flag("--json", help="print what changed as JSON; the plan goes to stderr")


def run(args: Arguments) -> None:
    if (args.folder is None) == (args.restore is None):
        raise AgisterError("give either a folder to install or --restore STAMP")
    is_folder = args.folder is None or os.path.isdir(args.folder) or not is_address(args.folder)  # noqa: PTH112
    if is_folder and args.path is not None:
        raise AgisterError("--path names a folder within GIT_URL@REV", "leave it out")
    source = None
    with prose_on_stderr(args.json):
        if args.restore is not None:
            installation = plan_restore(args.home_dir, args.restore)
        elif is_folder:
            installation = plan_install(args.home_dir, Path(args.folder))
        else:
            installation, source = _plan_from_git(args)
        outcome = offer(installation, yes=args.yes, must_pass=args.restore is None)
    if args.json:
        runs = [each._asdict() for each in installation.runs]
        print_json(outcome | {"source": source, "runs": runs})


def _plan_from_git(args: Arguments) -> tuple[Installation, dict[str, str]]:
    from agister.operations.setting_up.from_git import plan_from_git

    installation, source = plan_from_git(args.home_dir, parse_address(args.folder), args.path)
    lines = [f"from {source.url}, commit {source.commit}, folder {source.path}"]
    if not source.commit.startswith(source.revision):
        lines.append(f"{source.revision} can move; name that commit to get the same files again")
    print_lines(lines)
    return installation, source._asdict()


def offer(installation: Installation, *, yes: bool, must_pass: bool = True) -> dict[str, object]:
    """Show what would change in home, ask, and then change it. Return what --json prints."""
    home = installation.home
    print_lines([f"plan for {home}:"])
    for change in installation.changes:
        print_lines(_change_lines(change))
    for note, path in installation.notes:
        print_lines([f"  {note}  {path}"])
    if installation.runs:
        print_lines(_runs_lines(installation))
    if not installation.changes:
        if backups.cut_off(home):
            apply_installation(installation)
        print_result("nothing to write")
        return {"home": str(home), "changes": [], "backup": None}
    require_room(installation)
    _check_result(installation, must_pass=must_pass)
    confirm(f"Change {count(len(installation.changes), 'file')} in {home}?", yes=yes)
    backup = str(apply_installation(installation))
    undo = command_line(home, "install", "--restore", backup)
    print_result(f"changed {count(len(installation.changes), 'file')}; to undo it: {undo}")
    changes = [{"path": each.path, "action": _action(each)} for each in installation.changes]
    return {"home": str(home), "changes": changes, "backup": backup}


def _runs_lines(installation: Installation) -> Iterator[str]:
    yield "what these settings run when they are used, with your authority:"
    for path, group in groupby(installation.runs, lambda each: each.path):
        yield f"  {path}"
        for _, kind, text in group:
            yield f"    {kind:<8} " + text.strip().replace("\n", "\n" + " " * 13)


def _action(change: Change) -> str:
    return "create" if change.old is None else "remove" if change.new is None else "replace"


def _change_lines(change: Change) -> Iterator[str]:
    yield f"  {_action(change)}  {change.path}"
    if change.old is None or change.is_as_installed:
        return
    if change.old == change.new:
        yield "      (only whether it can be run differs)"
        return
    try:
        old, new = (decode_text(data).splitlines() for data in (change.old, change.new or b""))
    except ValueError:
        yield "      (not text)"
        return
    if change.new is None:  # what it set is lost, even if a file with another suffix replaces it
        yield from (_shown(f"-{line}") for line in old)
        return
    names = f"home/{change.path}", f"new/{change.path}"
    diff = list(difflib.unified_diff(old, new, *names, lineterm=""))
    yield from map(_shown, diff or ["(only the encoding or line endings differ)"])


def _shown(line: str) -> str:
    """A plan ends up in CI logs. Each line is redacted alone, so that none can hide the next."""
    return "      " + redact_setting(line)


def _check_result(installation: Installation, *, must_pass: bool) -> None:
    """Refuse an install that brings problems. Those that home has already are only warnings."""
    from agister.operations.setting_up.init import problems_after

    problems, new = problems_after(installation)
    if new and must_pass:
        print_note("\n".join(diagnostic_lines("error", new)))
        message = f"the result would have {count(len(new), 'problem')}, so nothing was written"
        raise settings_error(message, sum(problem.unknown for problem in new))
    if problems:
        print_result("\n".join(diagnostic_lines("warning", problems)))
