"""Other runners, each given the same chain of no-op commands in the same repository."""

import json
from collections.abc import Callable
from pathlib import Path

from bench.installing import cached, venv
from bench.lab import Lab
from bench.measuring import PROGRAMS, Program, call

ACPX = ("acpx@0.19.1", "node@22.23.3")
LANGGRAPH = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
_NO_TRACING = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "DO_NOT_TRACK": "1"}

# Plain JavaScript, so that acpx does not pay for compiling TypeScript.
_FLOW = """\
import { defineFlow, shell } from "acpx/flows";

const names = Array.from({ length: COUNT }, (_, n) => `s${n}`);
const step = () => shell({ exec: () => ({ command: "/bin/sh", args: ["-c", "true"] }) });
export default defineFlow({
  name: "steps",
  startAt: names[0],
  nodes: Object.fromEntries(names.map((name) => [name, step()])),
  edges: names.slice(1).map((to, n) => ({ from: names[n], to })),
});
"""


def acpx(lab: Lab, steps: int) -> Program:
    def install(folder: Path) -> None:
        call("npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *ACPX)

    def worked(out: str) -> bool:
        result = json.loads(out)
        codes = [output["exitCode"] for output in result["outputs"].values()]
        return bool(result["status"] == "completed" and codes == [0] * steps)

    folder = cached(lab.cache / "acpx", " ".join(ACPX), install)
    flow = folder / f"steps-{steps}.flow.mjs"
    flow.write_text(_FLOW.replace("COUNT", str(steps)))
    node, cli = (folder / "node_modules/.bin" / name for name in ("node", "acpx"))
    argv: list[str | Path] = [node, cli, "--format", "json", "flow", "run", flow]
    return Program(argv, lab.repository(), lab.user().env | _NO_TRACING, worked)


def langgraph(lab: Lab, steps: int) -> Program:
    python = venv(lab.cache / "langgraph", " ".join(LANGGRAPH), *LANGGRAPH)
    return _script(lab, python, "langgraph_steps.py", steps)


def bare_loop(lab: Lab, steps: int) -> Program:
    return _script(lab, lab.python, "bare_loop.py", steps)


def _script(lab: Lab, python: Path, name: str, steps: int) -> Program:
    return Program(
        [python, PROGRAMS / name, str(steps)],
        lab.repository(),
        lab.user().env | _NO_TRACING,
        lambda out: bool(json.loads(out) == [0] * steps),
    )


PEERS: dict[str, Callable[[Lab, int], Program]] = {"acpx": acpx, "LangGraph": langgraph}
