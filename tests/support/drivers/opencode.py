from importlib.resources import files

import yaml

from support import drivers


class Driver(drivers.Driver):
    """Runs on the shipped example for a local model, with only the server's address changed."""

    def set_up(self):
        self.from_npm("opencode")
        agent = yaml.safe_load((files("agister") / "examples/agents/local.yaml").read_text())
        agent["env"]["LOCAL_MODEL_URL"] = f"{self.server.url}/v1"
        return agent

    def use_model_that_sees(self):
        model = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
        config = {"provider": {"local": {"models": {"qwen3-coder": model}}}}
        self.configure({".config/opencode/opencode.json": config})

    def write(self, path, line):
        return {"tool": "write", "input": {"filePath": path, "content": f"{line}\n"}}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command, "description": "A command"}}
