"""Report the paths and commands that the instructions name and the repository lacks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from agister.common.path_patterns import matches
from agister.common.text import count
from agister.guards.instructions import rules, wording
from agister.guards.instructions.commands import Use, starts_a_project, uses_in
from agister.guards.instructions.finding import IMPORTERS, folders_above, scope_of
from agister.guards.instructions.history import History, ignored_among
from agister.guards.instructions.markdown import NAME, Mention
from agister.guards.instructions.path_references import (
    Absence,
    PathChecker,
    is_plainly_a_path,
    path_in,
)
from agister.guards.instructions.reading import File
from agister.guards.instructions.task_references import RUNNERS, TaskChecker, missing_rule
from agister.guards.report import Issue, Rule
from agister.guards.tree import Tree

_LINKED_PATH = re.compile(r"(?!//)/?(?:[^:<>{}*$~/\0]{1,60}/){0,30}[^:<>{}*$~/\0]{0,120}")
_COMMAND = re.compile(r" |^\./[^*]+\.sh$")
_DATED = re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d")  # often shows how such files are named
_LINES_ABOUT_A_NEW_PROJECT = 10
_FORGE_PAGE = re.compile(r"(?:\.\./)+(?:issues|pulls?|wiki|releases|actions|blob|tree)\b")


class _Found(NamedTuple):
    issue: Issue
    places: list[str]  # it is no issue if git ignores one of these


def reference_issues(
    tree: Tree, history: History, files: Iterable[File], absent: list[str]
) -> list[Issue]:
    reader = _Reader(PathChecker(tree, history), TaskChecker(tree, history), absent)
    found = [one for file in files for one in reader.issues_in(file, _bases(tree, file))]
    ignored = ignored_among(tree.root, {place for one in found for place in one.places})
    return _folded(one for one in found if ignored.isdisjoint(one.places))


def _folded(found: Iterable[_Found]) -> list[Issue]:
    """Give one warning for all the doubtful paths that a file names in one folder."""
    issues = []
    groups: dict[tuple[str, str], list[Issue]] = defaultdict(list)
    for issue, places in found:
        if issue.rule == rules.DOUBTFUL.id and places:
            groups[issue.file, places[-1].partition("/")[0]].append(issue)
        else:
            issues.append(issue)
    for (_, folder), group in groups.items():
        more = len({issue.message for issue in group}) - 1
        note = f" (and likewise {count(more, 'more path')} in {folder}/)" if more else ""
        issues.append(structs.replace(group[0], fix=group[0].fix + note))
    return issues


def _bases(tree: Tree, file: File) -> list[str]:
    """List the folders that a relative name may start from, the nearest first."""
    own = [posixpath.dirname(file.real), posixpath.dirname(file.path)]
    folders = dict.fromkeys([*own, *folders_above(scope_of(file.path))])
    return [folder for folder in folders if tree.exists(folder)]


class _Reader(NamedTuple):
    paths: PathChecker
    tasks: TaskChecker
    absent: list[str]

    def issues_in(self, file: File, bases: list[str]) -> Iterator[_Found]:
        for mention in _about_this_project(file):
            if mention.form == "block" or (
                mention.form == "code" and _COMMAND.search(mention.text)
            ):
                for use in uses_in(mention.text):
                    setting = f"{mention.setting}\n{use.comment}"
                    own = mention._replace(line=mention.line + use.offset, setting=setting)
                    yield from self._command(file, own, use, bases)
            elif mention.form == "link":
                if _LINKED_PATH.fullmatch(mention.text) and not _FORGE_PAGE.match(mention.text):
                    starts = [""] if mention.text.startswith("/") else bases
                    yield from self._path(file, mention, mention.text.lstrip("/"), starts, "link")
            elif name := path_in(mention.text):
                yield from self._path(file, mention, name, bases, mention.form)

    def _command(
        self, file: File, mention: Mention, use: Use, bases: list[str]
    ) -> Iterator[_Found]:
        if use.folder != "." and not re.fullmatch(r"[\w.][\w./@-]{0,200}", use.folder):
            return  # it runs outside the repository, or in a folder that a variable names
        if use.need not in RUNNERS:
            if name := path_in(use.name):
                # A line of a block may be meant on its own, whatever an earlier one did.
                starts = [posixpath.join(base, use.folder) for base in bases] + bases
                yield from self._path(file, mention, name, starts, use.need)
        elif not (
            matches(self.absent, use.name)
            or wording.is_qualified(mention)
            or wording.is_placeholder(use.name)
        ) and (fault := self.tasks.fault(use, bases)):
            rule, message, fix = fault
            is_own = use.folder == "." and not (scope_of(file.path) or self.paths.is_published)
            if rule is rules.DOUBTFUL and is_own and not self.tasks.has_file_for(use):
                rule = missing_rule(use)
            yield _Found(rule.at(file.path, mention.line, message, fix), [])

    def _path(
        self, file: File, mention: Mention, name: str, bases: list[str], role: str
    ) -> Iterator[_Found]:
        is_exact = role in ("link", "import")
        if not (is_exact or "/" in name or "." in name):
            return
        if matches(self.absent, name.removeprefix("./")):
            return
        if role == "import" and file.path.endswith(IMPORTERS) and _stands_alone(mention):
            bases = [posixpath.dirname(file.path), posixpath.dirname(file.real)]
        if (absent := self.paths.absent(name, bases, is_exact=is_exact)) is None:
            return
        absence = absent.absence
        is_meant_here = role in ("link", "program") or not name.endswith("/")
        if absence == "unanchored" and is_meant_here and not scope_of(file.path):
            absence = "missing"  # only a nested file may have come with another project
        if (rule := _rule_for(mention, name, role, absence)) is None:
            return
        verb = {"link": "links to", "import": "imports", "program": "runs"}.get(role, "names")
        fix = "correct or remove the name, or create the file"
        if meant := self.paths.likely_meant(name, absent.places[0]):
            if is_exact:
                meant = posixpath.relpath(f"/{meant}", f"/{posixpath.dirname(file.real)}")
            fix = f"did you mean {meant}? If not, {fix}"
        issue = rule.at(file.path, mention.line, f"{verb} {name}, which does not exist", fix)
        yield _Found(issue, absent.places)


def _about_this_project(file: File) -> Iterator[Mention]:
    """Leave out the names that closely follow a command which makes a new project."""
    last = 0
    for mention in file.outline.mentions:
        if mention.line > last or mention.form in ("link", "import"):
            yield mention
        if mention.form in ("block", "code") and starts_a_project(mention.text):
            end = mention.line + mention.text.count("\n") + _LINES_ABOUT_A_NEW_PROJECT
            last = min([end, *(h.line for h in file.outline.headings if h.line > mention.line)])


def _stands_alone(mention: Mention) -> bool:
    return not (mention.before + mention.after).replace(NAME, "").strip()


def _rule_for(mention: Mention, name: str, role: str, absence: Absence) -> Rule | None:
    """Decide between an error, a warning and nothing, for a path that was not found."""
    error = rules.MISSING_SCRIPT if role == "program" else rules.MISSING_PATH
    if role == "import":  # `@` also starts the names of people, packages and decorators
        is_file = name.endswith((".md", ".mdc")) or absence == "gone"
        if is_file and _stands_alone(mention):
            return error
        role = "link" if is_file else "bare"
    if role == "link":
        if absence == "gone":
            return error
        if wording.is_placeholder(name) or not ("." in name or "/" in name):
            return None
        return error if absence == "missing" else rules.DOUBTFUL
    if wording.is_qualified(mention):
        return None
    is_unsure = role != "program" and wording.may_be_made_later(mention)
    if absence == "gone":
        is_path = "/" in name and (is_plainly_a_path(name) or name.endswith("/"))
        is_sure = wording.is_english(mention) and not (is_unsure and not is_path)
        return error if is_sure else rules.DOUBTFUL
    if is_unsure or role == "argument" or wording.is_placeholder(name):
        return None
    # `./server` is as often what a build leaves.
    is_script = role == "program" and name.removeprefix("./").startswith(("scripts/", "tools/"))
    if not (is_plainly_a_path(name) or is_script):
        return None
    is_sure = absence == "missing" and wording.is_english(mention) and not _DATED.search(name)
    return error if is_sure else rules.DOUBTFUL
