"""Set up a real agent CLI, and spell its call of an MCP server's tool."""

import json
from functools import partial
from importlib import import_module

from support.real.agents import Claude, Codex


def tool_call(runtime, name, tool, /, **arguments):
    if runtime == "codex":
        function = f"mcp__{name.replace('-', '_')}__{tool}"
        return {"tool": "exec", "input": f"text(await tools.{function}({json.dumps(arguments)}))"}
    spelt = f"{name}_{tool}" if runtime == "acp" else f"mcp__{name}__{tool}"
    return {"tool": spelt, "input": arguments}


def set_up(runtime, box, server, programs, **fields):
    """Define agent `a`, and return a function that spells a call of a server's tool."""
    if runtime in ("opencode", "acp"):
        import_module(f"support.drivers.{runtime}").Driver(box, server)
        box.files({".agister/agents/a.yaml": fields} if fields else {})
    else:
        {"claude-code": Claude, "codex": Codex}[runtime](box, server, programs, init=False)
        box.settings({"agents/a.yaml": {"runtime": runtime, **fields}})
    return partial(tool_call, runtime)
