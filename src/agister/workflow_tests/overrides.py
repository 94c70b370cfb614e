"""What a test puts in place of agents, commands, verifications and people."""

import json
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from agister.common.errors import RunError
from agister.engine.overrides import CouncilMoves, TestOverrides
from agister.record.model import Approval
from agister.runtimes.adapters import scripted
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.test import Test
from agister.settings.install import write_files
from agister.settings.layers import SettingsLayer
from agister.settings.request_layer import GeneratedPath
from agister.workflow_tests.councils import council_moves

AGENTS = {"*": "test-script"}
_VERIFY = {"command": "true", "max_attempts": 3}  # as `init --repo` would write it


class Scripts(TestOverrides):
    is_test = True

    def __init__(self, test: Test, folder: Path) -> None:
        self.unanswered: list[str] = []
        self._test = test
        self._folder = folder
        self._councils = {step: council_moves(step, entry) for step, entry in test.councils.items()}

    def command(self, step: str) -> list[str] | None:
        if (scene := scripted.entry_for(self._test.commands, step)) is None:
            return None
        with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as file:
            json.dump(msgspec.to_builtins(scene), file)
        return [*scripted.CAPABILITIES.command, file.name]

    def after_command(self, step: str) -> None:
        if getattr(scripted.entry_for(self._test.commands, step), "error", None):
            raise RunError("timeout", "scripted timeout")

    def verification(self, step: str, attempt: int) -> list[str]:
        """Return a command that passes or fails as scripted. The real one has nothing to test."""
        results = scripted.entry_for(self._test.verifications, step) or ["pass"]
        fails = attempt > 0 and results[min(attempt, len(results)) - 1] == "fail"
        return ["/bin/sh", "-c", "echo scripted failure; exit 1" if fails else "exit 0"]

    def label(self, step: str) -> str:
        """Label a try by its name, so that a script can say which one the judge chooses."""
        return step

    def council_moves(self, step: str) -> CouncilMoves | None:
        return self._councils.get(step)

    def approval(self, step: str) -> Approval:
        answer = scripted.entry_for(self._test.approvals, step)
        if answer is None:
            self.unanswered.append(step)
            raise RunError("settings", "the test does not answer this approval")
        if answer == "timeout":
            raise RunError("timeout", "scripted timeout")
        return Approval(step, "", "approved" if answer == "approve" else "rejected")


def with_scripts(settings: Settings, test: Test, folder: Path) -> Settings:
    """Add the test's own settings, and the agent that plays its script."""
    script: dict[str, Any] = msgspec.to_builtins(test.script) or {"": []}
    agent = {"runtime": "scripted", "capacity_waits": [], "script": script}
    files = {f"agents/{AGENTS['*']}.yaml": _yaml(agent)}
    if settings.get(Ref("verify", "repo")) is None:
        files["verifies/repo.yaml"] = _yaml(_VERIFY)
    if settings.get(Ref("goals", "goals")):  # a fork of the scratch repository needs no set-up
        files["goals.yaml"] = _yaml({"setup": None, "copy": None})
    write_files(folder, files)
    own = {path: _yaml(document).decode() for path, document in test.settings.items()}
    return settings.under(SettingsLayer("test", GeneratedPath(own)), SettingsLayer("test", folder))


def _yaml(value: Any) -> bytes:
    """Write YAML as JSON, escaping what YAML takes for a control character or a line break."""
    text = json.dumps(value, ensure_ascii=False)
    escaped = (c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in text)
    return "".join(escaped).encode()
