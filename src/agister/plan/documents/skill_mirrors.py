"""Check the folders that `skills` in guards.yaml names."""

from pathlib import PurePosixPath

from agister.plan.cursor import Cursor
from agister.settings.formats.guards.skills import SkillGuard


def check_skill_folders(skills: Cursor, rules: SkillGuard) -> None:
    given = [(skills.at("canonical"), rules.canonical)]
    given += [(skills.at("mirrors", i), folder) for i, folder in enumerate(rules.mirrors or ())]
    earlier: list[PurePosixPath] = []
    for field, folder in given:
        if folder is None or field.is_lost():
            continue
        path = PurePosixPath(folder)
        is_outside = folder.startswith(("/", "~")) or {"..", ".git"} & set(
            folder.lower().split("/")
        )
        if is_outside or not path.parts or not folder.isprintable() or "\\" in folder:
            fix = "write its path from the repository's root, such as .agents/skills"
            field.refuse(f"{folder!r} is not a folder inside the repository", fix)
        elif clash := [e for e in earlier if path.is_relative_to(e) or e.is_relative_to(path)]:
            field.refuse(f"{folder} overlaps {clash[0]}", "name folders that lie apart, each once")
        else:
            earlier.append(path)
