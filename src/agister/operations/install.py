"""Check the settings that an install would leave in home, before it writes any."""

import tempfile
from pathlib import Path

from msgspec import structs

from agister.plan.check import Diagnostic, check_settings
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.settings.install import Files, Installation, write_files
from agister.settings.layers import find_layers


def problems_after(installation: Installation) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Return all the problems that home would have, and those of them that the install brings."""
    problems = _problems(installation.result())
    if not problems:
        return [], []
    written = {change.path for change in installation.changes}
    known = {(p.file, p.field, p.message) for p in _problems(installation.seen)}
    new = [p for p in problems if p.file in written or (p.file, p.field, p.message) not in known]
    return problems, new


def _problems(files: Files) -> list[Diagnostic]:
    """Check the files in a temporary home, and give the problems with paths relative to it."""
    with tempfile.TemporaryDirectory(prefix="agister-staged-") as staged:
        write_files(Path(staged), files)
        report = check_settings(Resolver(Settings(find_layers(Path(staged), None))))

    def relative(text: str) -> str:
        return text.replace(f"{staged}/", "")

    return [
        structs.replace(
            p,
            file=relative(p.file),
            message=relative(p.message),
            cause=p.cause and relative(p.cause),
            fix=p.fix and relative(p.fix),
        )
        for p in report.problems
    ]
