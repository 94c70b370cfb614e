"""A run's view of the home's limits. It follows edits, so that a raised limit frees the queue."""

from pathlib import Path

from agister.common.files import stamp_of
from agister.plan.home_limits import HomeLimits
from agister.plan.resolver import SERVICE, Resolver
from agister.settings.catalog import Settings
from agister.settings.files import DOCUMENT_SUFFIXES
from agister.settings.layers import SettingsLayer


class LimitsInForce:
    def __init__(self, settings: Settings, limits: HomeLimits) -> None:
        self._settings, self._limits = settings, limits
        folders = (layer.folder for layer in settings.layers[1:])
        self._files = [
            folder / f"{SERVICE.name}{suffix}"
            for folder in folders
            if isinstance(folder, Path)  # and not in a commit
            for suffix in DOCUMENT_SUFFIXES
        ]
        self._stamps = list(map(stamp_of, self._files))

    def get(self) -> HomeLimits:
        """Return the limits. While the service has a problem, its last good ones hold."""
        if (stamps := list(map(stamp_of, self._files))) != self._stamps:
            self._stamps, old = stamps, self._settings
            layers = [
                SettingsLayer(layer.name, layer.folder, layer.parent)
                if isinstance(layer.folder, Path)
                else layer
                for layer in old.layers
            ]
            resolver = Resolver(Settings(layers, old.workplace, old.team))
            # An editor empties a file before it writes it.
            is_being_saved = any(map(_is_empty, self._files))
            if not (is_being_saved or resolver.resolve(SERVICE)[1].findings):
                self._limits = resolver.home_limits
        return self._limits


def _is_empty(file: Path) -> bool:
    try:
        return file.stat().st_size == 0
    except OSError:
        return False
