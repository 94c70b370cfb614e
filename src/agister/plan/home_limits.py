"""The service's limits on all the runs of a home. A nearer layer can only lower them."""

from msgspec import Struct

from agister.common.text import suggest
from agister.plan.cursor import Cursor
from agister.settings.catalog import Settings
from agister.settings.files import Ref


class HomeLimits(Struct, frozen=True):
    capacity: dict[str, int] = {}  # live turns, by the name of a runtime or an agent
    usd_per_day: float | None = None

    def __bool__(self) -> bool:
        return bool(self.capacity or self.usd_per_day)

    def lowered_to(self, other: "HomeLimits") -> "HomeLimits":
        both = self.capacity | other.capacity
        return HomeLimits(
            {name: min(turns, self.capacity.get(name, turns)) for name, turns in both.items()},
            min(filter(None, (self.usd_per_day, other.usd_per_day)), default=None),
        )


def service_of_each_layer(top: Cursor) -> list[Cursor]:
    """Read each layer's service by itself, farthest first, for the fields that do not merge."""
    layers, ref = top.resolver.settings.layers, top.document.ref
    if top.document.problems:
        return []
    found = []
    for layer in layers[1:]:
        if not layer.places(ref):
            continue
        is_only = len(top.document.sources) == 2
        own = top.document if is_only else Settings([layers[0], layer]).get(ref)
        assert own
        for problem in own.problems:
            top.resolution.refuse(problem)
        if own.value:
            found.append(top.top_of(own))
    return found


def home_limits(services: list[Cursor]) -> HomeLimits:
    limits = HomeLimits()
    for top in services:
        if top.document.problems:
            continue
        own = HomeLimits(top.document.value.capacity, top.document.value.max_cost_per_day_usd)
        for name, turns in own.capacity.items():
            _check_name(top.at("capacity", name), name)
            _warn_if_higher(top.at("capacity", name), turns, limits.capacity.get(name))
        _warn_if_higher(top.at("max_cost_per_day_usd"), own.usd_per_day or 0, limits.usd_per_day)
        limits = limits.lowered_to(own)
    return limits


def _check_name(here: Cursor, name: str) -> None:
    """Refuse only a sure misspelling: the agent may be another repository's, or a teammate's."""
    settings = here.resolver.settings
    if settings.get(Ref("runtime", name)) or settings.get(Ref("agent", name)):
        return
    known = [*settings.names("runtime"), *settings.usable_names("agent")]
    cause = f"there is no runtime or agent {name!r}"
    if _letters(name) in map(_letters, known):
        here.refuse(cause, suggest(name, known))
    else:
        here.warn(f"{cause} here, so this limit holds no turn here", suggest(name, known))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _warn_if_higher(here: Cursor, stated: float, farther: float | None) -> None:
    if farther and stated > farther:
        here.warn(f"cannot raise the limit of {farther:g} that a farther layer sets", "remove it")
