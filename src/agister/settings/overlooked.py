"""Find a file of the user's that is not read, and in whose place a shipped document would act."""

from collections.abc import Iterator
from contextlib import suppress

from agister.common.text import closest
from agister.settings.files import FOLDERS, Place, Ref, listed
from agister.settings.layers import SettingsLayer
from agister.settings.problems import Problem

_SET_ASIDE = (".example", ".sample", ".template", ".dist", ".disabled", ".off", ".old")


def overlooked(layers: list[SettingsLayer], ref: Ref) -> list[Problem]:
    """The shipped one may have another provider or wider permissions, so each is a problem."""
    problems: list[Problem] = []
    for layer in layers:
        with suppress(OSError):  # the layer is invalid then
            problems += _in_layer(layer, ref)
    return problems


def _in_layer(layer: SettingsLayer, ref: Ref) -> Iterator[Problem]:
    def problem(place: Place, fix: str) -> Problem:
        message = f"is not read as {ref}, so the shipped one would take its place"
        return Problem(str(place), 0, "", message, f"{fix}, or move it away to use the shipped one")

    proper = FOLDERS[ref.kind]
    for folder in listed(layer.folder):
        if folder.name == proper and not folder.is_dir():
            yield problem(folder, "mend the link")
        elif folder.name.lower() in (proper, ref.kind):
            read = {str(place) for place in layer.places(ref)}
            for entry in listed(folder):
                if str(entry) not in read and _is_meant_as(entry, ref):
                    yield problem(entry, f"put it at {layer.folder / ref.file_name}")


def _is_meant_as(entry: Place, ref: Ref) -> bool:
    """Return whether the name differs only in its suffix, its case or the order of its letters."""
    if entry.name.endswith(_SET_ASIDE) or (entry.is_dir() and ref.kind != "skill"):
        return False
    stem, _, suffixes = entry.name.lower().partition(".")
    if "." in suffixes and not suffixes.startswith(("yaml.", "yml.", "toml.", "md.", "json.")):
        return False  # a name of its own, such as claude.fast
    return sorted(stem) == sorted(ref.name) and closest(stem, [ref.name]) is not None
