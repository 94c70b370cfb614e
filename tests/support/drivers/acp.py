from importlib.resources import files

import msgspec

from support import drivers
from support.fakes.model_server import Handler


class NoWaiting(Handler):
    """Asks for retries at once. OpenCode would retry a 429 for over a minute, unseen by ACP."""

    def end_headers(self):
        self.send_header("retry-after-ms", "1")
        super().end_headers()


class Driver(drivers.Driver):
    """The shipped example, which is `opencode acp` told to ask before edits and commands."""

    def set_up(self):
        self.from_npm("opencode")
        self.server.RequestHandlerClass = NoWaiting
        model = {"cost": {"input": 3, "output": 15}, "limit": {"context": 128000, "output": 4096}}
        model["modalities"] = {"input": ["text", "image"], "output": ["text"]}
        local = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.server.url}/v1", "apiKey": "dummy"},
            "models": {"m1": model, "m2": model},
        }
        config = {
            "autoupdate": False,
            "enabled_providers": ["local"],
            "model": "local/m1",
            "provider": {"local": local},
            "agent": {"title": {"disable": True}},  # a title would take a scripted reply
        }
        self.configure({".config/opencode/opencode.json": config})
        self.box.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        example = (files("agister") / "examples/agents/acp.yaml").read_bytes()
        return msgspec.yaml.decode(example) | {"model": "local/m2"}

    def write(self, path, line):
        arguments = {"filePath": str(self.box.repo / path), "content": f"{line}\n"}
        return {"tool": "write", "input": arguments}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command, "description": "Run it"}}

    def tokens(self):
        """Expect no counts, as agents do not agree on what the protocol's counts cover."""
        return dict.fromkeys(self.server.tokens)
