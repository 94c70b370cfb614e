"""The format of the exec file, of which a layer has one."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any

from agister.common.vocabulary import PermissionLevel
from agister.settings.formats.base import Fields, Header


class Provider(Fields, frozen=True, kw_only=True):
    type: str | None = None
    model: str | None = None
    capability: dict[str, Any] = {}


class ExecDefault(Fields, frozen=True, kw_only=True):
    provider: str | None = None


class ExecPermission(Fields, frozen=True, kw_only=True):
    level: PermissionLevel | None = None


class ExecSettings(Header, frozen=True, kw_only=True):
    """What `agister exec` takes where no flag is given, and the providers that it can name."""

    default: ExecDefault = ExecDefault()
    permission: ExecPermission = ExecPermission()
    providers: dict[str, Provider] = {}
