from support import drivers

CONFIG = """
active_model = "mock"
enable_telemetry = false

[[providers]]
name = "local"
api_base = "{url}/v1"
api_key_env_var = "LOCAL_KEY"

[[models]]
name = "mock"
provider = "local"
alias = "mock"
"""


class Driver(drivers.Driver):
    def set_up(self):
        (self.box.bin / "vibe").symlink_to(self.cache / "vibe/bin/vibe")
        self.box.env |= {
            "MISTRAL_API_KEY": "dummy-key",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
        }
        config = CONFIG.format(url=self.server.url)
        self.configure({".vibe/config.toml": config, ".vibe/.env": "LOCAL_KEY=dummy-key\n"})
        return {"runtime": "vibe"}

    def write(self, path, line):
        return {"tool": "write_file", "input": {"path": path, "content": f"{line}\n"}}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command}}
