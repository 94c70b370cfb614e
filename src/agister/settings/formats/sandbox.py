"""The format of `sandbox`, which a process, a step, a verification and the service have."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from agister.settings.formats.base import Fields, Positive


class SandboxSettings(Fields, frozen=True, kw_only=True):
    """What a sandbox lets a program reach besides its own needs, and its limits."""

    read: list[str] = []
    write: list[str] = []
    domains: list[str] = []
    env: list[str] = []
    memory: str | None = None
    pids: Positive | None = None
