"""Resolve the settings of `agister exec`."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from agister.common.text import suggest
from agister.common.vocabulary import PermissionLevel
from agister.plan.cursor import Cursor
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.formats.exec import ExecSettings
from agister.settings.layers import SettingsLayer
from agister.settings.problems import Problem

EXEC = Ref("exec", "exec")
_LEVELS: tuple[PermissionLevel, ...] = get_args(PermissionLevel)  # the strictest first


class ExecDefaults(NamedTuple):
    settings: ExecSettings = ExecSettings()
    level: PermissionLevel = "standard"
    problems: Sequence[Problem] = ()  # any of these refuses the command
    warnings: Sequence[Problem] = ()


def exec_defaults(settings: Settings) -> ExecDefaults:
    """Return what the layers give. Problems of other documents do not concern it."""
    document = settings.get(EXEC)
    if document is None:
        return ExecDefaults()
    # Each file must be sound by itself, or a nearer one could hide a farther one's level.
    files = [(layer, own) for layer in settings.layers if (own := Settings([layer]).get(EXEC))]
    if problems := [problem for _, own in files for problem in own.problems] or document.problems:
        return ExecDefaults(problems=problems)
    level, warnings = _level(files)
    name, providers = document.value.default.provider, document.value.providers
    if name is not None and providers and name not in providers:
        message = f"{name!r} is not among the providers, so it is only a label"
        fix = suggest(name, providers)
        warnings.append(document.problem(("default", "provider"), message, fix))
    return ExecDefaults(document.value, level, warnings=[*document.warnings, *warnings])


def check_exec(top: Cursor) -> None:
    defaults = exec_defaults(top.resolver.settings)
    top.resolution.warnings += defaults.warnings
    for problem in defaults.problems:
        if problem not in top.document.problems:
            top.resolution.refuse(problem)


def _level(files: list[tuple[SettingsLayer, Document]]) -> tuple[PermissionLevel, list[Problem]]:
    """Return the level, and a warning for each layer of the repository that tried to raise it."""
    level: PermissionLevel = "standard"
    ignored = []
    for layer, own in files:
        wanted = own.value.permission.level or level
        if layer.name == "home" or _LEVELS.index(wanted) <= _LEVELS.index(level):
            level = wanted
        else:
            message = f"{wanted} is ignored, as the {layer.name} layer can only lower {level}"
            fix = "set it in home's exec.yaml, or pass --permission-level"
            ignored.append(own.problem(("permission", "level"), message, fix))
    return level, ignored
