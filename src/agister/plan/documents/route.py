"""Check the rules of `route`, and load them for a `context` value."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agister.common.text import is_blank, suggest
from agister.plan.cursor import Cursor
from agister.plan.documents.guard_patterns import check_pattern
from agister.settings.files import Ref
from agister.settings.formats.guards import Guards
from agister.settings.formats.guards.route import RoutePicks, RouteRules
from agister.settings.formats.inputs import FromContext, Value

VERIFY = "verify:"
REPOSITORY_CHECK = "verify:repo"  # the one that `init --repo` writes
Field = tuple[str | int, ...]


class Routing(NamedTuple):
    """The settings from which a context pack is picked."""

    guards: Guards
    commands: dict[str, str]  # of the verifications that it may name, by `verify:<name>`


def picks_in(rules: RouteRules) -> Iterator[tuple[Field, RoutePicks]]:
    """Yield each place that names runbooks, skills and checks, with its field below `route`."""
    yield ("always",), rules.always
    for name, rule in rules.rules.items():
        yield ("rules", name), rule
    for name, profile in rules.profiles.items():
        if profile.always:
            yield ("profiles", name, "always"), profile.always


def verifications_named(rules: RouteRules) -> list[Ref]:
    checks = [REPOSITORY_CHECK, *(check for _, picks in picks_in(rules) for check in picks.checks)]
    named = (check for check in dict.fromkeys(checks) if check.startswith(VERIFY))
    return [Ref("verify", check.removeprefix(VERIFY)) for check in named]


def check_route(top: Cursor, rules: RouteRules) -> None:
    for field, picks in picks_in(rules):
        for name in ("runbooks", "skills", "checks", "paths", "terms"):
            for index, text in enumerate(getattr(picks, name, ())):
                _check_entry(top.at(*field, name, index), name, text)
    for name, rule in rules.rules.items():
        here = top.at("rules", name)
        if not (rule.paths or rule.terms or here.is_lost("paths") or here.is_lost("terms")):
            fix = "give it paths or terms, or move what it names to route.always"
            here.refuse("can never match", fix)
    for name, profile in rules.profiles.items():
        for index, wanted in enumerate(profile.rules or ()):
            if wanted not in rules.rules and not top.is_lost("rules", wanted):
                fix = suggest(wanted, rules.rules)
                top.at("profiles", name, "rules", index).refuse(f"there is no rule {wanted!r}", fix)


def _check_entry(here: Cursor, field: str, text: str) -> None:
    if here.is_lost():
        return
    if is_blank(text.rstrip("*") if field == "terms" else text):
        here.refuse("is empty", "remove it")
    elif field == "checks" and text.startswith(VERIFY):
        here.check_exists(Ref("verify", text.removeprefix(VERIFY)))
    elif field in ("paths", "runbooks"):
        check_pattern(here, text)


def routing_for(top: Cursor, values: Mapping[str, Value]) -> Routing | None:
    """Load what the `context` values need, if there are any. `top` points to the values."""
    wanted = {name: value for name, value in values.items() if isinstance(value, FromContext)}
    if not wanted:
        return None
    guards, ref = Guards(), Ref("guards", "guards")
    if top.resolver.settings.get(ref):
        guards, resolution = top.resolver.resolve(ref)
        top.resolution.absorb(resolution)
        if guards is None:
            return None
    profiles = guards.route.profiles
    for name, value in wanted.items():
        if value.profile and "${" not in value.profile and value.profile not in profiles:
            top.at(name, "profile").refuse(*no_such_profile(value.profile, guards.route))
    documents = (top.resolution.load(ref) for ref in verifications_named(guards.route))
    return Routing(guards, {str(d.ref): d.value.command for d in documents if d and d.value})


def no_such_profile(name: str, rules: RouteRules) -> tuple[str, str]:
    """Return the cause and the fix."""
    otherwise = "" if rules.profiles else "add it to route.profiles in guards.yaml"
    return f"there is no route profile {name!r}", suggest(name, rules.profiles, otherwise)
