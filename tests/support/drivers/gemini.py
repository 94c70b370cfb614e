import json

from support import drivers

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
}


class Driver(drivers.Driver):
    def set_up(self):
        self.from_npm("gemini", "gemini")
        self.box.env |= {"GOOGLE_GEMINI_BASE_URL": self.server.url}
        self.configure({".gemini/settings.json": json.dumps(SETTINGS)})
        self.configure({".gemini/.env": 'GEMINI_API_KEY="dummy"\n'})
        return {"runtime": "gemini", "model": "gemini-2.5-flash"}

    def read(self, path):
        return {"tool": "read_file", "input": {"file_path": path}}

    def write(self, path, line):
        return {"tool": "write_file", "input": {"file_path": path, "content": f"{line}\n"}}

    def shell(self, command):
        return {"tool": "run_shell_command", "input": {"command": command}}
