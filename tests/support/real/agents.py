"""Set up the pinned Claude Code and Codex in a box, and spell tool calls as each expects them."""

import json
import shutil
import subprocess
from pathlib import Path

from support.box import write


def say(text):
    return {"text": text}


def workflow(box, **process):
    """Define workflow `w`, of one call to agent `a`."""
    box.settings(
        {
            "prompts/p.md": "Do the work.\n",
            "processes/p.yaml": {"prompt": "p", **process},
            "workflows/w.yaml": {"call": {"node": "n", "uses": "process:p", "agent": "a"}},
        }
    )


class Real:
    name = ""

    def __init__(self, box, server, programs, init=True):
        self.box, self.server = box, server
        self.user = Path(box.env["HOME"])
        (box.bin / self.name).symlink_to(programs / self.name)
        if not (box.bin / "node").exists():
            (box.bin / "node").symlink_to(shutil.which("node"))
        (box.root / "run").mkdir(exist_ok=True)
        box.env |= {
            "XDG_RUNTIME_DIR": str(box.root / "run"),
            # Whatever is meant for another host ends at the server, which refuses it.
            "HTTPS_PROXY": server.url,
            "HTTP_PROXY": server.url,
            "NO_PROXY": "127.0.0.1",
        }
        self.log_in()
        if init:
            box.cli("init", "--yes")

    def program(self, *args):
        """Run the CLI without Agister, and return its stdout."""
        done = subprocess.run(
            [self.name, *args], cwd=self.box.repo, env=self.box.env, input=b"", capture_output=True
        )
        assert done.returncode == 0, done
        return done.stdout.decode()

    def change_agent(self, **fields):
        runtime = {"claude": "claude-code", "codex": "codex"}[self.name]
        self.box.settings({f"agents/{self.name}.yaml": {"runtime": runtime, **fields}})

    def ask(self, *args, question="Why?", **options):
        param = ("--param", f"question={question}")
        return self.box.run(*param, *args, workflow=f"ask_{self.name}", **options)

    def own_process(self, **process):
        """Define workflow `w`, of one call to this CLI."""
        self.box.settings(
            {
                "prompts/p.md": "Do the work.\n",
                "processes/p.yaml": {"prompt": "p", **process},
                "workflows/w.yaml": {
                    "call": {"node": "n", "uses": "process:p", "agent": self.name}
                },
            }
        )


class Claude(Real):
    name = "claude"

    def log_in(self):
        self.box.env |= {
            "ANTHROPIC_BASE_URL": self.server.url,
            "ANTHROPIC_API_KEY": "dummy-key",
            "CLAUDE_CODE_TMPDIR": self.box.env["TMPDIR"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "SHELL": shutil.which("bash"),
        }

    def log_out(self):
        del self.box.env["ANTHROPIC_API_KEY"]

    def write(self, path, line):
        return {"tool": "Write", "input": {"file_path": str(path), "content": f"{line}\n"}}

    def shell(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def structured(self, value):
        return {"tool": "StructuredOutput", "input": value}


class Codex(Real):
    name = "codex"

    def log_in(self):
        self.box.env["MOCK_API_KEY"] = "dummy-key"
        self.configure()

    def log_out(self):
        self.configure(provider=None)

    def configure(self, settings="", provider='env_key = "MOCK_API_KEY"'):
        """Write config.toml. Without a provider, point the built-in one at the server."""
        url = self.server.url
        lines = [
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            f'chatgpt_base_url = "{url}"',
            'model_provider = "mock"' if provider else f'openai_base_url = "{url}/v1"',
            settings,
        ]
        if provider:
            lines += ["[model_providers.mock]", 'name = "mock"', f'base_url = "{url}/v1"', provider]
        write(self.user, {".codex/config.toml": "\n".join(lines).encode()})

    def write(self, path, line):
        added = line.replace("\n", "\n+")
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{added}\n*** End Patch\n"
        return {"tool": "exec", "input": f"text(await tools.apply_patch({json.dumps(patch)}))"}

    def shell(self, command):
        arguments = json.dumps({"cmd": command, "login": False})
        return {"tool": "exec", "input": f"text(await tools.exec_command({arguments}))"}

    def classic_shell(self, command):
        """Return a direct tool call, as gpt-5.5 makes. Later models write JavaScript."""
        return {"tool": "exec_command", "input": {"cmd": command, "login": False}}

    def structured(self, value):
        return say(json.dumps(value))
