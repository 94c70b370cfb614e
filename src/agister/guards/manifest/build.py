"""Build the manifest from its sources."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec import structs

from agister.common.exact_text import readable
from agister.common.secrets.redactor import Redactor
from agister.common.text import one_line, printable
from agister.guards.manifest import project
from agister.guards.manifest.commands import commands_of
from agister.guards.manifest.model import Command, Entry, Manifest, Parameter, WorkflowEntry
from agister.guards.manifest.rules import NO_DESCRIPTION, UNUSED_EXCLUDE
from agister.guards.manifest.sources import Sources
from agister.guards.skills.reading import skills_of
from agister.guards.subject import Subject
from agister.settings.files import Ref
from agister.settings.formats.workflow import Workflow

AnyEntry = TypeVar("AnyEntry", bound=Entry)
_REDACTOR = Redactor({})  # no environment, which differs between machines


def build_manifest(subject: Subject, sources: Sources) -> Manifest:
    """What is wrong with the sources is added to `sources.issues`."""
    patterns = sources.rules.manifest.exclude
    used: set[str] = set()

    def listed(entries: Iterable[AnyEntry]) -> list[AnyEntry]:
        kept = []
        for entry in entries:
            fitting = {pattern for pattern in patterns if fnmatchcase(entry.id, pattern)}
            used.update(fitting)
            if not fitting:
                kept.append(_fit_to_publish(entry))
        return kept

    manifest = Manifest(
        name=_prose(project.name_of(sources)),
        description=_prose(project.description_of(sources)),
        url=project.url_of(sources),
        workflows=listed(_workflows(sources)),
        skills=listed(_skills(subject._replace(rules=sources.rules))),
        commands=listed(commands_of(sources)),
        docs=listed(project.docs_of(sources)),
    )
    for index, pattern in enumerate(patterns):
        if pattern not in used:
            fix = "write an id as the manifest has it, such as workflow:release, or remove it"
            sources.report(UNUSED_EXCLUDE, ("exclude", index), f"no entry fits {pattern}", fix)
    if not manifest.description:
        fix = "set manifest.description in guards.yaml"
        sources.report(NO_DESCRIPTION, (), "the project has no description", fix)
    for workflow in manifest.workflows:
        if not workflow.description:
            fix = "add a line `description:` that says when to run it"
            message = "the workflow has no description"
            sources.issues.append(NO_DESCRIPTION.at(workflow.path, 1, message, fix))
    return manifest


def _prose(text: str) -> str:
    return printable(one_line(_REDACTOR.redact_tokens(readable(text)), 1024))


def _fit_to_publish(entry: AnyEntry) -> AnyEntry:
    texts = {field: _prose(getattr(entry, field)) for field in ("id", "name", "description")}
    if isinstance(entry, Command | WorkflowEntry):
        texts["command"] = _REDACTOR.redact_all(readable(entry.command))
    return structs.replace(entry, path=readable(entry.path), **texts)


def _skills(subject: Subject) -> Iterator[Entry]:
    skills = skills_of(subject)
    uses = Counter(skill.name for skill in skills)
    for skill in skills:
        # Two packages of one repository may each have a skill of this name.
        where = f"@{skill.path.rpartition('/')[0]}" if uses[skill.name] > 1 else ""
        name, about = skill.name, skill.description
        yield Entry(id=f"skill:{name}{where}", name=name, description=about, path=skill.path)


def _workflows(sources: Sources) -> Iterator[WorkflowEntry]:
    for name in sources.settings.names("workflow"):
        ref = Ref("workflow", name)
        if ref not in sources.settings.blocks and (document := sources.document(ref)):
            yield WorkflowEntry(
                id=str(ref),
                name=name,
                description=document.value.description or "",
                path=document.sources[0].path,
                command=shlex.join(("agister", "run", name)),
                params=_params(sources, document.value),
            )


def _params(sources: Sources, workflow: Workflow) -> list[Parameter]:
    """List a workflow's own params, and those that its one call takes from its process."""
    params, call = workflow.input.params, workflow.call
    if call and call.uses.startswith("process:"):
        process = sources.settings.get(Ref("process", call.uses.removeprefix("process:")))
        if process and not process.problems:
            theirs = process.value.input.params
            supplied = call.given.keys() | workflow.input.values.keys()
            params = {name: theirs[name] for name in theirs.keys() - supplied} | params
    return [
        Parameter(_prose(name), param.default is None, _prose(param.description or ""))
        for name, param in sorted(params.items())
    ]
