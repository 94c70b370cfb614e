from importlib.resources import files

import msgspec

from support import drivers
from support.drivers.acp import NoWaiting


class Driver(drivers.Driver):
    """The shipped example, with a provider of its own in place of a GitHub login."""

    def set_up(self):
        self.from_npm("copilot", "copilot")
        self.server.RequestHandlerClass = NoWaiting
        self.written = {}
        self.box.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.server.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "m1",
            "COPILOT_ALLOW_ALL": "true",  # a user's, which the example must undo
            "XDG_CACHE_HOME": str(self.cache / "copilot/unpacked"),  # unpacking takes seconds
        }
        return msgspec.yaml.decode((files("agister") / "examples/agents/copilot.yaml").read_bytes())

    def write(self, path, line):
        file = self.box.repo / path
        old, self.written[path] = self.written.get(path), line
        if old:  # create refuses a file that exists
            return {"tool": "edit", "input": {"path": str(file), "old_str": old, "new_str": line}}
        return {"tool": "create", "input": {"path": str(file), "file_text": f"{line}\n"}}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command, "description": "Run it"}}

    def tokens(self):
        return dict.fromkeys(self.server.tokens)
