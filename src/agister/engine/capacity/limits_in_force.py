"""A run's view of the home's limits. It follows edits, so that a raised limit frees the queue."""

import time
from pathlib import Path

from agister.common.files import stamp_of
from agister.plan.home_limits import HomeLimits
from agister.plan.resolver import SERVICE, Resolver
from agister.settings.catalog import Settings
from agister.settings.files import DOCUMENT_SUFFIXES
from agister.settings.layers import SettingsLayer

_SETTLE_SECONDS = 1.0  # an editor empties or removes a file before it writes it


class LimitsInForce:
    def __init__(self, settings: Settings, limits: HomeLimits) -> None:
        self._settings = settings
        self._settled = self._latest = limits
        self._changed_at = 0.0
        folders = (layer.folder for layer in settings.layers[1:])
        self._files = [
            folder / f"{SERVICE.name}{suffix}"
            for folder in folders
            if isinstance(folder, Path)  # and not in a commit
            for suffix in DOCUMENT_SUFFIXES
        ]
        self._stamps = list(map(stamp_of, self._files))

    def get(self) -> HomeLimits:
        """Return the limits. A lower one applies at once, and a higher one once it has lasted."""
        if (stamps := list(map(stamp_of, self._files))) != self._stamps:
            self._stamps, self._changed_at = stamps, time.monotonic()
            self._latest = self._read()
        if time.monotonic() - self._changed_at >= _SETTLE_SECONDS:
            self._settled = self._latest
        return self._settled.lowered_to(self._latest)

    def _read(self) -> HomeLimits:
        """Read the service again. While it has a problem, its last good limits hold."""
        old = self._settings
        layers = [
            SettingsLayer(layer.name, layer.folder, layer.parent)
            if isinstance(layer.folder, Path)
            else layer
            for layer in old.layers
        ]
        resolver = Resolver(Settings(layers, old.workplace, old.team))
        return self._settled if resolver.resolve(SERVICE)[1].findings else resolver.home_limits
