"""A step as the tree, Mermaid and the web graph draw it, without knowing its kind."""

from typing import Any, Literal

from msgspec import Struct

Json = dict[str, Any]
# How the children run: one after another, at the same time, again and again, or only one of them.
Layout = Literal["sequence", "together", "loop", "choice"]


class StepView(Struct, frozen=True):
    """One step, or one arm of a choice. An arm's `kind` is "arm"."""

    headline: str
    data: Json  # what `workflow show --json` gives for it
    children: "list[StepView]" = []
    layout: Layout = "sequence"
    loop_label: str = ""  # what one round of a loop is, such as "each item"
    kind: str = "arm"
    node: str = ""
    condition: str | None = None

    @property
    def title(self) -> str:
        return f"{self.node}: {self.headline}" if self.node else self.headline
