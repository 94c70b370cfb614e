"""Check a repository's instruction files, and describe each."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from agister.common.files import digest
from agister.common.path_patterns import matches
from agister.common.secrets.redactor import Redactor
from agister.common.text import count
from agister.guards.instructions import rules
from agister.guards.instructions.agreement import agreement_issues, copy_issue
from agister.guards.instructions.finding import instruction_files, rank_of, scope_of
from agister.guards.instructions.history import History
from agister.guards.instructions.reading import File, reached_from, read_files
from agister.guards.instructions.references import reference_issues
from agister.guards.instructions.size import cut_off_issues, size_issues
from agister.guards.report import Issue, Report, status_of, tally
from agister.guards.skills.hidden import hidden_issues
from agister.guards.skills.secrets import secret_issues
from agister.guards.subject import Subject
from agister.settings.formats.guards.instructions import InstructionFile

SCHEMA = "agister.guard.instructions/v1"
RULES = rules.RULES
# These are often imported, but name the files of a user's project, or of the past.
_FOR_USERS = ("README*", "CHANGELOG*")
_redact = Redactor({}).redact_all


class HeadingEvidence(Struct):
    level: int
    text: str
    line: int


class FileEvidence(Struct):
    path: str
    digest: str
    bytes: int
    lines: int
    headings: list[HeadingEvidence]
    link_to: str | None
    imports: list[str]
    terms_present: list[str]
    terms_missing: list[str]


class InstructionsReport(Report, kw_only=True):
    files: list[FileEvidence]


def check(subject: Subject) -> InstructionsReport:
    tree, settings = subject.tree, subject.rules.instructions
    listed, issues = _listed_files(subject)
    found = instruction_files(tree, settings.exclude)
    sources = (_tidy(own.same_as) for own in listed.values() if own.same_as)
    files, unread = read_files(tree, [*found, *listed, *filter(tree.exists, sources)])
    history = History(subject.repository)
    # A link is checked as the file that it leads to.
    distinct = {file.real: file for file in reversed(files.values())}
    distinct |= {path: file for path, file in files.items() if path == file.real}

    issues += unread
    for_others = (*_FOR_USERS, *settings.exclude)
    own_texts = [
        f for f in distinct.values() if f.path in listed or not matches(for_others, f.path)
    ]
    issues += reference_issues(tree, history, own_texts, settings.absent)
    issues += agreement_issues(files, history)
    issues += cut_off_issues(tree, files)
    evidence = []
    for path, file in files.items():
        own = listed.get(path, InstructionFile(path=path))
        if distinct[file.real] is file or path in listed:
            shared = settings if path in found or path in listed else own
            limits = own.max_lines or shared.max_lines, own.max_bytes or shared.max_bytes
            issues += [*size_issues(file, *limits), *_merge_markers(file), *_hidden(file)]
        if own.same_as and (source := files.get(_tidy(own.same_as))):
            issues = [old for old in issues if not _is_about_agreement(old, path)]
            issues += filter(None, [copy_issue(source, file, files)])
        terms = [*(settings.required_terms if _is_root_file(path) else ()), *own.required_terms]
        evidence.append(_evidence(file, terms, files))
    issues += _term_issues(evidence, files)
    if settings.required_terms and not any(map(_is_root_file, found)):
        message = "requires terms, but the root has no instruction file"
        field = ("instructions", "required_terms")
        issues.append(subject.issue_in_rules(rules.MISSING_FILE, field, message, "add AGENTS.md"))
    return _report(evidence, issues, is_strict=settings.strict)


def _tidy(path: str) -> str:
    return posixpath.normpath(path.lstrip("/"))


def _is_root_file(path: str) -> bool:
    return rank_of(path) is not None and not scope_of(path)


def _is_about_agreement(issue: Issue, path: str) -> bool:
    return issue.file == path and issue.rule in (rules.STALE_COPY.id, rules.MAY_DISAGREE.id)


def _listed_files(subject: Subject) -> tuple[dict[str, InstructionFile], list[Issue]]:
    """Return the files of guards.yaml that exist, and an issue for each other."""
    listed, issues = {}, []
    for index, own in enumerate(subject.rules.instructions.files):
        for field, name in (("path", own.path), ("same_as", own.same_as)):
            if name is None:
                continue
            if not (_tidy(name) in subject.tree.files or subject.tree.exists(_tidy(name))):
                message = f"requires {name}, which does not exist or is ignored"
                fix = "create it, or correct the path, which starts at the repository's root"
                place = ("instructions", "files", index, field)
                issues.append(subject.issue_in_rules(rules.MISSING_FILE, place, message, fix))
            elif field == "path":
                listed[_tidy(name)] = own
    return listed, issues


def _merge_markers(file: File) -> Iterator[Issue]:
    for number, line in enumerate(file.lines, 1):
        if line.startswith("<<<<<<< ") and number not in file.outline.fenced:
            fix = "keep one side, and delete the markers"
            yield rules.MERGE_MARKER.at(file.path, number, "holds an unfinished merge", fix)


def _hidden(file: File) -> Iterator[Issue]:
    """Every call reads these files, so what must not be in a skill must not be here."""
    found = (*hidden_issues(file.path, file.text), *secret_issues(file.path, file.text))
    return (issue for issue in found if issue.severity == "error")


def _evidence(file: File, terms: list[str], files: dict[str, File]) -> FileEvidence:
    texts = [other.text for other in reached_from(file, files)] if terms else []
    terms = list(dict.fromkeys(terms))
    present = [term for term in terms if _holds(texts, term)]
    return FileEvidence(
        path=file.path,
        digest=digest(file.data),
        bytes=len(file.data),
        lines=len(file.lines),
        headings=[
            HeadingEvidence(level, _redact(text), line)
            for level, text, line in file.outline.headings
        ],
        link_to=None if file.real == file.path else file.real,
        imports=file.imports,
        terms_present=present,
        terms_missing=[term for term in terms if term not in present],
    )


def _holds(texts: Iterable[str], term: str) -> bool:
    """Look for whole words, in any case, and across line breaks."""
    words = r"\s+".join(map(re.escape, term.split()))
    start = r"(?<![a-z0-9])" if re.match(r"\w", term, re.ASCII) else ""
    end = r"(?![a-z0-9])" if re.search(r"\w$", term, re.ASCII) else ""
    return any(re.search(start + words + end, text, re.IGNORECASE) for text in texts)


def _term_issues(evidence: list[FileEvidence], files: dict[str, File]) -> Iterator[Issue]:
    """Report a missing term once, and not again for each file that leads to that one."""
    lacking = [(files[one.path], term) for one in evidence for term in one.terms_missing]
    lacking.sort(key=lambda pair: (len(reached_from(pair[0], files)), pair[0].real != pair[0].path))
    reported: set[tuple[str, str]] = set()
    for file, term in lacking:
        if not any((other.real, term) in reported for other in reached_from(file, files)):
            reported.add((file.real, term))
            message = f'lacks the required term "{term}"'
            yield rules.MISSING_TERM.at(file.path, 0, message, "add an instruction that has it")


def _report(
    files: list[FileEvidence], found: list[Issue], *, is_strict: bool
) -> InstructionsReport:
    if not files and not found:
        summary = "there is no AGENTS.md, CLAUDE.md or file like them"
        return InstructionsReport(
            schema=SCHEMA, status="skipped", summary=summary, issues=[], files=[]
        )
    issues = [
        structs.replace(
            issue,
            severity="error" if is_strict else issue.severity,
            message=_redact(issue.message),
        )
        for issue in sorted(dict.fromkeys(found), key=lambda issue: (issue.file, issue.line))
    ]
    return InstructionsReport(
        schema=SCHEMA,
        status=status_of(issues),
        summary=f"{count(len(files), 'instruction file')}: {tally(issues)}",
        issues=issues,
        files=files,
    )
