"""`agister tokens create`, `list` and `revoke`."""

from datetime import datetime
from typing import Any

from msgspec import structs

from agister.cli.output import print_json, print_note, print_report, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.durations import parse_duration
from agister.common.errors import AgisterError, BadValue
from agister.web.tokens import SCOPES, Token, Tokens

_COMMANDS = {
    "create": ("tokens", "make a token, and print it this once"),
    "list": ("tokens", "list the tokens, without their secrets"),
    "revoke": ("tokens", "end a token, in a running server too"),
}


def add_arguments(parser: Parser) -> None:
    if parser.name == "tokens":
        parser.add_commands("agister.cli.commands", _COMMANDS)
        return
    if parser.name == "create":
        parser.value("name", "NAME", "what it is for", nargs="?", default="unnamed")
        about = f"one of {', '.join(SCOPES)}; repeat for more. With none, it only reads"
        parser.many("--scope", "SCOPE", about)
        about = "how long it works, such as 12h, or never (default: 90d)"
        parser.value("--expires", "DURATION", about, default="90d")
    elif parser.name == "revoke":
        parser.value("token", "TOKEN", "its id or its name")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> None:
    {"create": _create, "list": _list, "revoke": _revoke}[args.verb](Tokens(args.home_dir), args)


def _create(tokens: Tokens, args: Arguments) -> None:
    try:
        seconds = None if args.expires == "never" else parse_duration(args.expires)
    except BadValue:
        cause = f"--expires {args.expires[:60]!r} is not a duration"
        raise AgisterError(cause, "write it like 12h or 30d", "write never") from None
    token, text = tokens.create(args.name, args.scope, seconds)
    if args.json:
        print_json(_public(token) | {"token": text})
        return
    print_result(text)
    facts = f"{_scopes(token)}; expires {_local(token.expires)}"
    print_note(f"made token {token.id} ({facts}). Keep it now: it is not shown again")


def _list(tokens: Tokens, args: Arguments) -> None:
    stored = {token_id: tokens.read(token_id) for token_id in tokens.ids()}
    known = sorted(filter(None, stored.values()), key=lambda token: token.created)
    unreadable = [token_id for token_id, token in stored.items() if token is None]
    rows = [(t.id, t.name, t.status, _local(t.expires), _scopes(t)) for t in known]
    rows += [(token_id, "", "unreadable", "", "") for token_id in unreadable]
    lines = table([("ID", "NAME", "STATUS", "EXPIRES", "SCOPES"), *rows]) if rows else ["no tokens"]
    report = {"tokens": [_public(token) for token in known], "unreadable": unreadable}
    print_report(report, lines, as_json=args.json)


def _revoke(tokens: Tokens, args: Arguments) -> None:
    token = tokens.revoke(args.token)
    if args.json:
        print_json(_public(token))
    else:
        print_note(f"token {token.id} ({token.name}) is revoked")


def _public(token: Token) -> dict[str, Any]:
    fields = structs.asdict(token) | {"status": token.status}
    return {name: value for name, value in fields.items() if name not in ("schema", "digest")}


def _scopes(token: Token) -> str:
    return ", ".join(token.scopes) or "reads only"


def _local(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "never"
