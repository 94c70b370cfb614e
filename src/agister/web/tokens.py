"""Tokens for the web app and its API. Each is a file in home that holds only the token's digest."""

import hmac
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.files import digest, write_atomically
from agister.common.home import state_folder
from agister.common.text import is_blank, listing, shorten, suggest

SCOPES = (
    *("runs:write", "approvals:write", "goals:write", "goals:work", "goals:publish"),
    "templates:write",
)
_FOLDER = "tokens"
_FORM = re.compile(r"agister_([0-9a-f]{12})_[0-9a-f]{48}")  # the redactor knows this too
_MAX_NAME = 100
_MAX_LIFETIME = 100 * 365 * 86400
_Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Token(msgspec.Struct, kw_only=True):
    schema: Literal["agister.token/v1"] = "agister.token/v1"
    id: str
    name: str
    digest: str  # a fast hash will do, since the token has 192 random bits
    scopes: list[str]
    created: _Moment
    expires: _Moment | None
    revoked: _Moment | None = None

    @property
    def status(self) -> str:
        if self.revoked:
            return "revoked"
        return "expired" if self.expires and self.expires <= datetime.now(UTC) else "active"


def has_token_form(text: str) -> bool:
    return _FORM.fullmatch(text) is not None


class Tokens:
    """Reads the files anew each time, so that a running server sees a revoke at once."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def create(self, name: str, scopes: Iterable[str], seconds: float | None) -> tuple[Token, str]:
        """Store a new token. Returns it with its text, which cannot be had again."""
        wanted = set(scopes)
        if unknown := wanted.difference(SCOPES):
            scope = min(unknown)
            raise AgisterError(f"there is no scope {shorten(scope, 60)!r}", suggest(scope, SCOPES))
        if is_blank(name) or not name.isprintable() or len(name) > _MAX_NAME:
            raise AgisterError(f"a token's name must be one line of 1 to {_MAX_NAME} characters")
        if seconds is not None and not 0 < seconds <= _MAX_LIFETIME:
            raise AgisterError("a token must last more than 0 s and at most 100 years")
        token_id, now = os.urandom(6).hex(), datetime.now(UTC)
        text = f"agister_{token_id}_{os.urandom(24).hex()}"
        token = Token(
            id=token_id,
            name=name,
            digest=digest(text),
            scopes=[scope for scope in SCOPES if scope in wanted],
            created=now,
            expires=None if seconds is None else now + timedelta(seconds=seconds),
        )
        self._write(token)
        return token, text

    def ids(self) -> list[str]:
        return sorted(path.stem for path in (self._home / _FOLDER).glob("*.json"))

    def read(self, token_id: str) -> Token | None:
        """Return None for a file that is missing, damaged or of a later format."""
        if re.fullmatch(r"[0-9a-f]{12}", token_id):
            with suppress(OSError, ValueError, RecursionError):
                data = (self._home / _FOLDER / f"{token_id}.json").read_bytes()
                token = msgspec.json.decode(data, type=Token)
                return token if token.id == token_id else None
        return None

    def matching(self, text: str) -> Token | None:
        """Return the token that has this text, whatever its status."""
        form = _FORM.fullmatch(text)
        token = self.read(form[1]) if form else None
        is_same = token and hmac.compare_digest(token.digest.encode(), digest(text).encode())
        return token if is_same else None

    def revoke(self, name: str) -> Token:
        """Revoke the token with that id, text or name. Doing so again changes nothing."""
        token = self.read(name) or self.matching(name) or self._named(name)
        if not token.revoked:
            token.revoked = datetime.now(UTC)
            self._write(token)
        return token

    def _named(self, name: str) -> Token:
        named = [token for token in map(self.read, self.ids()) if token and token.name == name]
        active = [token for token in named if token.status == "active"]
        if len(active) > 1:
            fix = f"give one of their ids: {listing(token.id for token in active)}"
            raise AgisterError(f"{len(active)} tokens are named {name!r}", fix)
        if not named:  # what was typed may be a secret, so it is not repeated
            fix = f"see `{agister_command('tokens', 'list')}`"
            raise AgisterError("no token that can be read has that id or name", fix)
        return (active or named)[0]

    def _write(self, token: Token) -> None:
        data = msgspec.json.format(msgspec.json.encode(token), indent=2) + b"\n"
        write_atomically(state_folder(self._home, _FOLDER) / f"{token.id}.json", data, sync=True)
