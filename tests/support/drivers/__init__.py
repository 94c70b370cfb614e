"""Set up each real CLI for the contract suite, and script its model. One module a runtime."""

import json
import os
from pathlib import Path

from support.box import write
from support.real.agents import say


class Driver:
    """Defines agent `a` on the real CLI, pointed at the server with a dummy key."""

    has_shell = True
    reports_trail = True

    def __init__(self, box, server):
        self.box, self.server = box, server
        self.user = Path(box.env["HOME"])
        self.cache = Path(os.environ["AGISTER_TEST_CACHE"])
        (box.root / "run").mkdir(exist_ok=True)
        box.env |= {
            "XDG_RUNTIME_DIR": str(box.root / "run"),
            # Whatever is meant for another host ends at the server, which refuses it.
            "HTTPS_PROXY": server.url,
            "HTTP_PROXY": server.url,
            "NO_PROXY": "127.0.0.1",
        }
        box.settings({"agents/a.yaml": {"capacity_waits": [], **self.set_up()}})

    def set_up(self):
        """Put the CLI on PATH, write its user's configuration, and return the agent's fields."""
        raise NotImplementedError

    def use_model_that_sees(self):
        """Tell the CLI that the model takes images, unless it knows that already."""

    def from_npm(self, name, folder="more-agents"):
        (self.box.bin / name).symlink_to(self.cache / folder / "node_modules/.bin" / name)
        (self.box.bin / "node").symlink_to(self.cache / "more-agents/node_modules/.bin/node")

    def configure(self, files):
        write(self.user, files)

    def writing(self, path, line, answer):
        """Return the replies of a turn that writes one file and answers."""
        return self.write(path, line), say(answer)

    def structured(self, value):
        return say(json.dumps(value))

    def tokens(self):
        """Return the token counts that the record should hold for the replies so far."""
        return self.server.tokens
