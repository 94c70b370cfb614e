from support import drivers
from support.real import agents


class Driver(drivers.Driver):
    def set_up(self):
        real = agents.Claude(self.box, self.server, self.cache / "agents/node_modules/.bin")
        self.write, self.shell, self.structured = real.write, real.shell, real.structured
        return {"runtime": "claude-code", "env": {"CLAUDE_CODE_MAX_RETRIES": "1"}}
