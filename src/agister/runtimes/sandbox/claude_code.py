"""What Claude Code needs in a sandbox."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agister.common.jsonvalues import parse_json
from agister.runtimes.config import claude_code as config
from agister.runtimes.config import files
from agister.runtimes.protocol import TurnRequest
from agister.runtimes.sandbox.needs import SandboxNeeds, hosts_of

# The parts of .claude.json that belong to the login. The rest holds MCP servers and their keys.
_ACCOUNT = ("oauthAccount", "primaryApiKey", "customApiKeyResponses", "userID")
_LONGEST_PROJECT_NAME = 200  # it ends a longer one with a hash of its own
_OWN_HOSTS = ("*.anthropic.com", "*.datadoghq.com", "*.sentry.io", "*.claude.ai", "*.statsig.com")


def sandbox_needs(turn: TurnRequest) -> SandboxNeeds:
    env = {**turn.env, **config.variables(turn)}
    found = SandboxNeeds(
        variables=["ANTHROPIC_*", "CLAUDE_CODE_*"],
        quiet_hosts=list(_OWN_HOSTS),
        env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    )
    _add_provider(found, env, files.user_folder(turn.place, "HOME", ""))
    real, own = files.user_folder(turn.place, "CLAUDE_CONFIG_DIR", ".claude"), turn.scratch / "cli"
    name = re.sub(r"[^a-zA-Z0-9]", "-", str(turn.cwd))
    has_plain_name = len(name) <= _LONGEST_PROJECT_NAME
    sessions = f"projects/{name}" if has_plain_name else "projects"
    found.env["CLAUDE_CONFIG_DIR"] = found.stand_in(
        own, real, logins=[".credentials.json"], sessions=[sessions]
    )
    found.env["CLAUDE_CODE_TMPDIR"] = str(turn.scratch)
    # The user's later sessions load these as instructions.
    if has_plain_name:
        with suppress(OSError):
            (real / sessions / "memory").mkdir(exist_ok=True)
    else:
        found.shared_sessions.append(own / sessions)
    found.reads += (real / sessions).glob("memory" if has_plain_name else "*/memory")
    state = (real if turn.env.get("CLAUDE_CONFIG_DIR") else real.parent) / ".claude.json"
    values = files.read(state, parse_json).values
    (own / ".claude.json").write_text(json.dumps({k: values[k] for k in _ACCOUNT if k in values}))
    return found


def _add_provider(found: SandboxNeeds, env: Mapping[str, str], home: Path) -> None:
    def uses(cloud: str) -> bool:
        return env.get(f"CLAUDE_CODE_USE_{cloud}", "") not in ("", "0")

    if uses("BEDROCK"):
        region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1"
        found.variables.append("AWS_*")
        names = [f"{name}.{region}.amazonaws.com" for name in ("bedrock-runtime", "bedrock", "sts")]
        given = env.get("ANTHROPIC_BEDROCK_BASE_URL")
    elif uses("VERTEX"):
        region = env.get("CLOUD_ML_REGION") or "us-east5"
        found.variables.append("GOOGLE_*")
        default = home / ".config/gcloud/application_default_credentials.json"
        found.reads.append(Path(env.get("GOOGLE_APPLICATION_CREDENTIALS") or default))
        found.hosts.append("oauth2.googleapis.com:443")
        names = [f"{region}-aiplatform.googleapis.com".removeprefix("global-")]
        given = env.get("ANTHROPIC_VERTEX_BASE_URL")
    elif uses("FOUNDRY"):
        found.variables.append("AZURE_*")
        resource = env.get("ANTHROPIC_FOUNDRY_RESOURCE")
        names = [f"{resource}.services.ai.azure.com"] if resource else []
        given = env.get("ANTHROPIC_FOUNDRY_BASE_URL")
    else:
        names = ["api.anthropic.com", "platform.claude.com", "console.anthropic.com"]
        given = env.get("ANTHROPIC_BASE_URL")
    found.hosts += hosts_of(given) or hosts_of(*(f"https://{name}" for name in names))
