"""The keys and hosts of the providers that CLIs with many of them know by name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from agister.runtimes.sandbox.needs import SandboxNeeds, base_urls, hosts_of

# By name: how its variables start, and its hosts.
_PROVIDERS = {
    "anthropic": ("ANTHROPIC", "api.anthropic.com platform.claude.com console.anthropic.com"),
    "openai": ("OPENAI", "api.openai.com auth.openai.com chatgpt.com"),
    "openai-codex": ("OPENAI", "auth.openai.com chatgpt.com"),
    "google": ("GOOGLE_GENERATIVE_AI", "generativelanguage.googleapis.com"),
    "gemini": ("GEMINI", "generativelanguage.googleapis.com"),
    "openrouter": ("OPENROUTER", "openrouter.ai"),
    "mistral": ("MISTRAL", "api.mistral.ai"),
    "deepseek": ("DEEPSEEK", "api.deepseek.com"),
    "groq": ("GROQ", "api.groq.com"),
    "xai": ("XAI", "api.x.ai"),
    "opencode": ("OPENCODE", "opencode.ai"),
}


def _expanded(url: str, env: Mapping[str, str]) -> str:
    """Fill in OpenCode's `{env:NAME}` and Pi's `$NAME`."""
    return re.sub(r"(?:\{env:|\$\{?)(\w+)\}?", lambda found: env.get(found[1], ""), url)


def add_providers(
    found: SandboxNeeds,
    model: str | None,
    env: Mapping[str, str],
    configured: Iterable[Mapping[str, Any]] = (),
    logged_in: Iterable[str] = (),
) -> None:
    """Add the provider that `model` names, or else each one that the user has set up."""
    configured = list(configured)
    custom = {name for providers in configured for name in providers}
    keyed = [name for name, (start, _) in _PROVIDERS.items() if f"{start}_API_KEY" in env]
    named = (model or "").partition("/")[0]
    is_named = "/" in (model or "") and named in {*custom, *_PROVIDERS}
    for name in [named] if is_named else sorted({*custom, *keyed, *logged_in}):
        entries = [providers[name] for providers in configured if name in providers]
        urls: list[str | None] = [_expanded(str(url), env) for url in base_urls(entries)]
        # A configuration names its key's variable in one of several ways, always in capitals.
        found.variables += re.findall(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b", str(entries))
        start, hosts = _PROVIDERS.get(name, ("", ""))
        if start:
            found.variables += [f"{start}_*", *(["GEMINI_*"] if name == "google" else [])]
            urls += [env.get(f"{start}_BASE_URL"), env.get(f"{start}_API_BASE")]
        found.hosts += hosts_of(*urls) or [f"{host}:443" for host in hosts.split()]
