"""What an agent inherits, as it was when the run was planned."""

from msgspec import Struct

from agister.runtimes.coerce import Json
from agister.settings.skills.folder import SkillFolder


class InheritedRule(Struct, frozen=True):
    name: str
    text: str
    loads_itself: bool


class OfferedSkill(Struct, frozen=True):
    """A skill that the agent is told of, and reads if it has a use for it."""

    folder: SkillFolder
    description: str


class Inherited(Struct, kw_only=True):
    skills: dict[str, OfferedSkill] = {}
    rules: list[InheritedRule] = []
    subagents: dict[str, Json] = {}
    hooks: Json = {}
    warnings: list[str] = []  # for the permission plan of each call
