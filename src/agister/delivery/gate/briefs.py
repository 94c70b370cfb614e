"""The briefs that the gate writes for its agents, and the entries of the decisions record."""

import codecs
import re
from itertools import count
from pathlib import Path

from msgspec import Struct

from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text
from agister.common.text import ticks_around
from agister.delivery.gate.model import AdvisorAnswer, Item

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def storable(text: str) -> str:
    """Replace NUL and broken Unicode, which git refuses or takes for a binary file."""
    return readable(text).replace("\0", "\ufffd")


def fenced(text: str) -> str:
    fence, body = ticks_around(text), text.removesuffix("\n")
    return f"{fence}text\n{body}\n{fence}"


def _parts(parts: dict[str, str | None]) -> str:
    return "\n".join(f"## {heading}\n\n{body}\n" for heading, body in parts.items() if body)


def _fenced_if_any(text: str) -> str | None:
    return fenced(text) if text.strip() else None


def items_text(items: list[Item]) -> str:
    """Lay out the judge's items as text. JSON would escape their quotes and line breaks."""
    texts = ("\n".join(f"{key}: {as_text(value)}" for key, value in i.items()) for i in items)
    return "\n\n".join(map(fenced, texts))


def next_decision(record: str) -> str:
    numbers = re.findall(r"(?<![A-Za-z0-9])D-([0-9]{1,9})", record)
    return f"D-{1 + max(map(int, numbers), default=0)}"


def decision_text(name: str, title: str, point: str, advice: AdvisorAnswer, run_id: str) -> str:
    parts = {"Question": point, "Decision": advice.decision, "Reason": advice.reason}
    body = "".join(f"\n{label}:\n\n{fenced(text)}\n" for label, text in parts.items())
    return f"## {name}: {title}\n\nStatus: Provisional (advisor)\n\nRun: {run_id}\n{body}"


def append_decision(path: Path, entry: str, earlier: str) -> None:
    """Add an entry to the decisions record, in that file's own encoding and line ends."""
    data = path.read_bytes() if path.exists() else b""
    encoding = _WIDE.get(data[:2], "utf-8")
    newline = "\r\n" if "\r\n" in data.decode(encoding) else "\n"
    gap = ("\n" if earlier.endswith("\n") else "\n\n") if earlier else "# Decisions\n\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding=encoding, newline=newline) as record:
        record.write(gap + storable(entry))


class Briefs(Struct, frozen=True):
    folder: Path
    title: str
    issue: str
    constraints: str

    def goal(self) -> Path:
        parts = {"Goal": fenced(self.title), "Done when": fenced(self.issue)}
        return self.write("goal", _parts(parts | {"Constraints": _fenced_if_any(self.constraints)}))

    def step(self, name: str = "step", acts_on: str | None = None) -> Path:
        parts = {
            "Goal": f"`{self.goal()}`",
            "Covers": fenced(self.issue),
            # Repeated here, since an agent may not be let read the goal outside its worktree.
            "Constraints": _fenced_if_any(self.constraints),
            "Acts on": acts_on,
            "Open": "None.",
        }
        return self.write(name, _parts(parts))

    def question(self, point: str, record: str) -> str:
        parts = {
            "Question": fenced(point),
            "Issue": fenced(self.issue),
            "Constraints": _fenced_if_any(self.constraints),
            "Decisions record": _fenced_if_any(record) or "It is empty.",
        }
        return _parts(parts)

    def write(self, name: str, text: str) -> Path:
        """Write a brief under a free name: the folder may hold earlier briefs, or the issue."""
        data = storable(text).encode()
        paths = (self.folder / (f"{name}.{n}.md" if n > 1 else f"{name}.md") for n in count(1))
        path = next(p for p in paths if not p.exists() or (p.is_file() and p.read_bytes() == data))
        path.write_bytes(data)
        return path
