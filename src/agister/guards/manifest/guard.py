"""Check that the manifest and the files made from it are what their sources give."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

import json
from collections.abc import Iterator
from itertools import zip_longest

from msgspec import Struct

from agister.common.text import count
from agister.guards.manifest import rules
from agister.guards.manifest.model import AGENTIC_WEB, MANIFEST, SCHEMA
from agister.guards.manifest.outputs import Output, State, found_in, outputs_of
from agister.guards.manifest.render import manifest_schema
from agister.guards.manifest.sources import Sources
from agister.guards.report import Issue, Report, status_of
from agister.guards.subject import Subject
from agister.settings.formats.guards.manifest import ManifestGuard

RULES = rules.RULES
REPORT_SCHEMA = "agister.guard.manifest/v1"
# With no --dir, since an agent may be given these in another checkout.
_APPLY = "run `agister guard manifest --apply`"
_FORCE = "run `agister guard manifest --apply --force`, which saves a copy first"


class FileState(Struct, frozen=True):
    path: str
    state: State


class Change(Struct, frozen=True):
    path: str
    action: str  # created, updated, replaced or deleted
    saved: str | None = None  # where the replaced file is kept


class ManifestReport(Report, kw_only=True):
    files: list[FileState] = []
    counts: dict[str, int] = {}
    changes: list[Change] = []


def check(subject: Subject) -> ManifestReport:
    is_unwritten = all(found.origin == "foreign" for found in found_in(subject.tree).values())
    if is_unwritten and Sources(subject.tree).rules.manifest == ManifestGuard():
        summary = "no manifest yet; `agister guard manifest --apply` writes one"
        return ManifestReport(schema=REPORT_SCHEMA, status="skipped", summary=summary, issues=[])
    return report_on(subject)


def report_on(subject: Subject) -> ManifestReport:
    sources = Sources(subject.tree)
    manifest, outputs = outputs_of(subject, sources)
    states = {output.path: output.state for output in outputs}
    has_no_url = manifest.url is None and sources.rules.manifest.url is None
    if has_no_url and states.get(AGENTIC_WEB) in ("current", "stale"):
        fix = f"set manifest.url in guards.yaml, or list {AGENTIC_WEB} under manifest.omit"
        message = "lists no capability, since the address of the repository's files is not known"
        sources.issues.append(rules.NO_URL.at(AGENTIC_WEB, 0, message, fix))
    issues = [issue for output in outputs for issue in _issues(output)] + sources.issues
    kinds = ("workflow", "skill", "command", "doc")
    counts = {f"{kind}s": len(getattr(manifest, f"{kind}s")) for kind in kinds}
    current = sum(state == "current" for state in states.values())
    listed = ", ".join(count(counts[f"{kind}s"], kind) for kind in kinds)
    return ManifestReport(
        schema=REPORT_SCHEMA,
        status=status_of(issues),
        summary=f"{current} of {count(len(states), 'file')} up to date, for {listed}",
        issues=issues,
        files=[FileState(*each) for each in states.items()],
        counts=counts,
    )


def _issues(output: Output) -> Iterator[Issue]:
    path, pairs = output.path, zip_longest(output.text.split("\n"), output.wanted.split("\n"))
    line = next((number for number, (old, new) in enumerate(pairs, 1) if old != new), 0)
    line = min(line, output.text.count("\n") + 1)
    or_omit = "" if path in (MANIFEST, SCHEMA) else "list it under manifest.omit to keep it, or "
    match output.state:
        case "missing":
            yield rules.MISSING.at(path, 0, "is missing", f"{_APPLY}, and add the file to git")
        case "stale":
            fix = f"{_APPLY}, and stage it with its sources; add --staged to use only staged ones"
            yield rules.STALE.at(path, line, "is out of date", fix)
        case "edited":
            message = "was changed after it was generated, by an edit or a merge"
            yield rules.EDITED.at(path, line, message, f"{or_omit}change its sources and {_FORCE}")
            if path == MANIFEST:
                yield from _schema_issues(output.text)
        case "foreign":
            fix = or_omit + (_FORCE if output.text else f"move it away and {_APPLY}")
            yield rules.FOREIGN.at(path, 0, "was not written by Agister, and is left alone", fix)
        case "ignored":
            fix = f"{or_omit}stop ignoring it and {_APPLY}"
            yield rules.IGNORED.at(path, 0, "is ignored by git, so it is not kept up to date", fix)
        case "left-over":
            fix = f"{_APPLY}, which deletes it; or remove its last line, to keep it as your own"
            yield rules.LEFT_OVER.at(path, 0, "is omitted, and still marked as generated", fix)


def _schema_issues(text: str) -> Iterator[Issue]:
    import jsonschema_rs

    try:
        errors = jsonschema_rs.validator_for(manifest_schema()).iter_errors(json.loads(text))
        # The validator's own words quote the value, which may be a secret.
        places = sorted({"/" + "/".join(map(str, error.instance_path)) for error in errors})
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 0)
        yield rules.BREAKS_SCHEMA.at(MANIFEST, line, "is not valid JSON", _FORCE)
        return
    for place in places[:10]:
        yield rules.BREAKS_SCHEMA.at(MANIFEST, 0, f"does not fit its schema at {place}", _FORCE)
