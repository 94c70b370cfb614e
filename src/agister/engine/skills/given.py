"""The skills of one call on one agent, and what that agent inherits, as inputs and as words."""

import json
from pathlib import Path

from agister.common.files import digest
from agister.engine.input_records import InputValue
from agister.engine.skills.copies import place_of
from agister.plan.model import CallStep
from agister.plan.resolved import AgentBinding
from agister.settings.skills.folder import TEXT, SkillFolder

_MAX_PASTED = 200_000  # bytes of a skill's files, for an agent that cannot open one
_OFFER = (
    "These skills are also at hand. If one fits the work, read its file first and follow it. "
    "The paths in a skill start from the folder of that file."
)


class GivenSkills:
    def __init__(self, step: CallStep, binding: AgentBinding, home: Path) -> None:
        profile, self._home = binding.profile, home
        names = (name.removeprefix("skill:") for name in profile.skills | step.work.skills)
        folders = {d.ref.name: d.folder for d in step.documents if d.folder}
        self.named = [folders[name] for name in dict.fromkeys(names) if name in folders]
        self._inherited = profile.inherited
        taken = {folder.name for folder in self.named}
        self._offered = [s for name, s in profile.inherited.skills.items() if name not in taken]
        able, plan = profile.adapter.CAPABILITIES, binding.permissions
        self._can_read = able.opens_files and (
            "repository.read" in plan.granted or not plan.enforced
        )

    @property
    def readable(self) -> list[SkillFolder]:
        """The skills that the agent is given a copy of."""
        several = [folder for folder in self.named if not folder.is_one_file]
        return [*several, *(skill.folder for skill in self._offered if self._can_read)]

    def pinned(self) -> list[InputValue]:
        """Return the inputs for the record and the key. None has a path of this machine."""
        inherited = self._inherited
        manifests = [(f"skill.{f.name}/", f) for f in self.named if not f.is_one_file]
        manifests += [(f"inherit.skills.{s.folder.name}", s.folder) for s in self._offered]
        values = [InputValue(n, "skill.files", f.manifest, sent=False) for n, f in manifests]
        values += [
            InputValue(f"inherit.rules.{r.name}", "inherit", r.text, sent=not r.loads_itself)
            for r in inherited.rules
        ]
        tables = {f"subagents.{name}": each for name, each in inherited.subagents.items()}
        tables |= {f"hooks.{event}": groups for event, groups in inherited.hooks.items()}
        for name, table in tables.items():  # by digest alone, as a hook may hold a token
            of_table = digest(json.dumps(table, sort_keys=True, default=str))
            values.append(InputValue(f"inherit.{name}", "inherit", of_table, of_table, sent=False))
        return values

    def sections(self) -> list[InputValue]:
        """Return what the first message says of the skills' files."""
        values = []
        for folder in (folder for folder in self.named if not folder.is_one_file):
            where = f"The files of the skill {folder.name} are in {place_of(self._home, folder)}"
            words = f"{where}, which is read-only. The paths in that skill start from there."
            values.append(InputValue(f"skill.{folder.name}/", "skill", words))
            if not self._can_read:
                texts = _pasted(folder).items()
                values += [InputValue(f"skill.{folder.name}/{p}", "skill", t) for p, t in texts]
        if self._offered and self._can_read:
            lines = (
                f"- {s.folder.name} ({place_of(self._home, s.folder) / TEXT}): {s.description}"
                for s in self._offered
            )
            values.append(InputValue("skills", "skill", "\n".join((_OFFER, *lines))))
        return values

    def warnings(self) -> list[str]:
        if self._can_read:
            return []
        lacking = [
            f"{folder.name}/{path}"
            for folder in self.named
            for path in sorted(folder.files.keys() - _pasted(folder).keys() - {TEXT})
        ]
        lacking += [skill.folder.name for skill in self._offered]
        shown = ", ".join(lacking[:20]) + (", and more" if len(lacking) > 20 else "")
        return (
            [f"the agent cannot open files, so of its skills it lacks {shown}"] if lacking else []
        )


def _pasted(folder: SkillFolder) -> dict[str, str]:
    """Choose the text files that fit in the message, the smallest first."""
    texts, room = {}, _MAX_PASTED
    for path, file in sorted(folder.files.items(), key=lambda pair: len(pair[1].data)):
        if path != TEXT and len(file.data) <= room and b"\0" not in file.data:
            texts[path] = file.data.decode(errors="replace")
            room -= len(file.data)
    return dict(sorted(texts.items()))
