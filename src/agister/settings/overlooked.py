"""Find a file of the user's that is not read, and in whose place a shipped document would act."""

from collections.abc import Iterator
from contextlib import suppress

from agister.settings.files import FOLDERS, WHOLE_SUFFIXES, Place, Ref, listed
from agister.settings.layers import SettingsLayer
from agister.settings.problems import Problem

# Any other suffix is that of a backup, a template, a script or a note.
_DOCUMENT_SUFFIXES = {"yaml", "yml", "ymal", "toml", "json", "txt"}
_TEXT_SUFFIXES = {"md", "markdown", "txt"}
_SHORTEST_MISTYPED = 5  # in a shorter name a swap may make another name, as aks of ask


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
    """Return whether the name differs only in its suffix, its case or two swapped letters."""
    if entry.is_dir() and ref.kind != "skill":
        return False
    stem, *suffixes = entry.name.lower().split(".")
    is_text = WHOLE_SUFFIXES.get(ref.kind, "").endswith(".md")
    if not (_TEXT_SUFFIXES if is_text else _DOCUMENT_SUFFIXES).issuperset(suffixes):
        return False
    swaps = (stem[:n] + stem[n + 1] + stem[n] + stem[n + 2 :] for n in range(len(stem) - 1))
    return stem == ref.name or (len(stem) >= _SHORTEST_MISTYPED and ref.name in swaps)
