import json

from support import drivers


class Driver(drivers.Driver):
    def set_up(self):
        self.from_npm("pi")
        self.box.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        cost = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 0}
        priced = {"id": "priced", "reasoning": True, "cost": cost, "input": ["text", "image"]}
        local = {
            "baseUrl": f"{self.server.url}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": [priced, {"id": "unpriced"}],
        }
        self.configure({".pi/agent/models.json": json.dumps({"providers": {"local": local}})})
        return {"runtime": "pi", "model": "local/priced"}

    def read(self, path):
        return {"tool": "read", "input": {"path": path}}

    def write(self, path, line):
        return {"tool": "write", "input": {"path": path, "content": f"{line}\n"}}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command}}
