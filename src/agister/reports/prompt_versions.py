"""Which prompt a call had, and which step of the workflow it was."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from agister.common.files import digest
from agister.record.model import Call
from agister.record.run_folder import DamagedFile, RunFolder
from agister.settings.parse.nodes import SettingsFile, SettingsNode
from agister.settings.problems import UnreadableSettings

_LOOPS = ("repeat", "for_each", "best_of")


class Prompt(NamedTuple):
    name: str
    digest: str


class Prompts:
    """Finds the prompts of one run's calls."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._loops = {state.step for state in run.record.steps if state.kind in _LOOPS}
        self._children = {child.step: child.workflow for child in run.record.children}
        self._asks: dict[str, dict[str, str]] = {}

    def site(self, step: str) -> str:
        """Return the step's name, with `*` for the number of a pass, an item or a try."""
        parts = step.split("/")
        return "/".join(
            "*" if part.isdecimal() and "/".join(parts[:n]) in self._loops else part
            for n, part in enumerate(parts)
        )

    def of(self, call: Call) -> Prompt | None:
        sent = next((item.digest for item in call.inputs if item.name == "prompt"), None)
        if call.process is None:
            workflow, site = self._within(call.step)
            # Digest the template, or each item and param would count as another prompt.
            version = self._asks_of(workflow).get(site, sent)
            if site.endswith("/_judge"):  # its words are Agister's, around each run's patches
                version = digest(self._run.record.agister_version)
            return Prompt(f"ask:{workflow}/{site}", version) if version else None
        files = [file for file in call.definitions if file.ref.startswith("prompt:")]
        # Guidance is made of prompts too, and comes after the call's own.
        own = next((file for file in files if file.digest == sent), files[0] if files else None)
        return Prompt(own.ref.removeprefix("prompt:"), own.digest) if own else None

    def _within(self, step: str) -> tuple[str, str]:
        """Return the workflow that declares the step, and its site there."""
        parts, site = step.split("/"), self.site(step).split("/")
        for n in reversed(range(1, len(parts))):
            if workflow := self._children.get("/".join(parts[:n])):
                return workflow, "/".join(site[n:])
        return self._run.record.workflow, "/".join(site)

    def _asks_of(self, workflow: str) -> dict[str, str]:
        if workflow not in self._asks:
            self._asks[workflow] = {}
            for file in self._run.record.definitions:
                if file.ref == f"workflow:{workflow}" and "steps" in file.fields:
                    with suppress(DamagedFile, UnreadableSettings):
                        text = self._run.definition_text(file)
                        self._asks[workflow] = _asks_in(text, is_toml=file.path.endswith(".toml"))
        return self._asks[workflow]


@lru_cache(64)
def _asks_in(text: str, *, is_toml: bool) -> dict[str, str]:
    from agister.settings.parse.toml import read_toml
    from agister.settings.parse.yaml import read_yaml

    source = SettingsFile("", "", b"")
    return dict(_asks(read_toml(text, source) if is_toml else read_yaml(text, source, []), ""))


def _items(holder: SettingsNode, name: str) -> list[SettingsNode]:
    node = holder.fields.get(name)
    return node.value if node and isinstance(node.value, list) else []


def _asks(holder: SettingsNode, prefix: str) -> Iterator[tuple[str, str]]:
    for position, step in enumerate(_items(holder, "steps"), 1):
        fields = step.fields
        named = fields.get("node")
        site = f"{prefix}{named.value if named else position}"
        if ask := fields.get("ask"):
            yield site, digest(str(ask.value))
        for kind in fields.keys() & {"parallel", *_LOOPS}:
            yield from _asks(fields[kind], f"{site}/*/" if kind in _LOOPS else f"{site}/")
        for arm in _items(step, "branch"):
            yield from _asks(arm, f"{site}/")
