"""The manifest. Its fields are stored in users' repositories, and schema.json describes them."""

from msgspec import Struct

MANIFEST = "agister-capabilities.json"
SCHEMA = "agister-capabilities.schema.json"
LLMS = "llms.txt"
CATALOGUE = "AGENT_SKILLS.md"
AGENTIC_WEB = "agenticweb.md"
FILES = (MANIFEST, SCHEMA, LLMS, CATALOGUE, AGENTIC_WEB)


class Entry(Struct, frozen=True, kw_only=True):
    id: str  # the kind, a colon and the name
    name: str
    description: str
    path: str  # of the file that defines it


class Command(Entry, frozen=True, kw_only=True):
    command: str
    docs: tuple[str, ...] = ()


class Parameter(Struct, frozen=True):
    name: str
    required: bool
    description: str


class WorkflowEntry(Entry, frozen=True, kw_only=True):
    command: str
    params: list[Parameter]


class Manifest(Struct, frozen=True, kw_only=True):
    schema: str = "agister.capabilities/v1"
    name: str
    description: str
    url: str | None
    workflows: list[WorkflowEntry]
    skills: list[Entry]
    commands: list[Command]
    docs: list[Entry]
