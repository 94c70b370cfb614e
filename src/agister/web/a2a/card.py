"""The agent card. The public one tells nothing of the user's settings."""

from typing import Any

from a2a import types
from a2a.server.request_handlers.response_helpers import agent_card_to_dict

from agister.common.version import VERSION
from agister.operations.workflows import checked_resolver, workflow_entries
from agister.record.council import MODES
from agister.record.redact import scrubber_of
from agister.web.auth import A2A
from agister.web.site import Site

_MODES = {
    "general": "Several agents work on a topic, debate it and sign a conclusion.",
    "chat": "One agent answers, and another votes on the answer.",
    "research": "Several agents read sources and write a report whose quotations are checked.",
    "coding": "Several agents change the repository, under its checks.",
}
_DESCRIPTION = (
    "Runs councils and workflows of coding agents in a git repository. A message's first line is "
    "a council's topic, and the rest its description. Its metadata may give mode, council_id, "
    "size, guardrails or workflow."
)


def public_card(address: str) -> dict[str, Any]:
    return agent_card_to_dict(_card(address))


def extended_card(site: Site, address: str) -> types.AgentCard:
    """Add a skill for each saved council, and for each workflow that can run."""
    card, resolver = _card(address), checked_resolver(site.default_project().settings)
    for name in resolver.settings.names("council"):
        card.skills.append(_skill("council_id", name, f"Asks the saved council {name}."))
    for entry in workflow_entries(resolver):
        if entry["status"] == "ok":
            about = scrubber_of().text(
                entry["description"] or f"Runs the workflow {entry['name']}."
            )
            card.skills.append(_skill("workflow", entry["name"], about))
    return card


def _skill(field: str, name: str, about: str) -> types.AgentSkill:
    description = f"{about} Set the message's metadata.{field} to {name}."
    return types.AgentSkill(id=f"{field}:{name}", name=name, description=description, tags=[field])


def _card(address: str) -> types.AgentCard:
    bearer = types.HTTPAuthSecurityScheme(scheme="bearer", description="A token of this server")
    return types.AgentCard(
        name="Agister",
        description=_DESCRIPTION,
        version=VERSION,
        supported_interfaces=[
            types.AgentInterface(url=address + A2A, protocol_binding="JSONRPC", protocol_version=v)
            for v in ("1.0", "0.3")
        ],
        capabilities=types.AgentCapabilities(
            streaming=True, push_notifications=False, extended_agent_card=True
        ),
        security_schemes={"token": types.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[types.SecurityRequirement(schemes={"token": types.StringList()})],
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/markdown", "application/json"],
        skills=[_skill("mode", mode, _MODES[mode]) for mode in MODES],
    )
