"""The format of guards.yaml. Every path in it starts at the repository's root."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from agister.settings.formats.base import Fields, Header
from agister.settings.formats.guards.commits import CommitGuard
from agister.settings.formats.guards.impact import ImpactRules
from agister.settings.formats.guards.instructions import InstructionGuard
from agister.settings.formats.guards.manifest import ManifestGuard
from agister.settings.formats.guards.route import RouteRules
from agister.settings.formats.guards.skills import SkillGuard


class Ignored(Fields, frozen=True, kw_only=True):
    """Issues that are not reported: those of a rule, those in some files, or both at once."""

    rule: str | None = None
    paths: list[str] = []


class Guards(Header, frozen=True, kw_only=True):
    """The settings of `agister guard`, `agister route` and `agister impact`."""

    ignore: list[Ignored] = []
    instructions: InstructionGuard = InstructionGuard()
    commits: CommitGuard = CommitGuard()
    skills: SkillGuard = SkillGuard()
    manifest: ManifestGuard = ManifestGuard()
    route: RouteRules = RouteRules()
    impact: ImpactRules = ImpactRules()
