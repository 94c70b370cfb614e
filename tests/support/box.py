"""A scratch HOME, Agister home and git repository, and the command line pointed at them."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import psutil

from support.preloaded import can_fork, run_forked

# Only these programs are on a test's PATH, so no agent CLI of this machine can be found.
TOOLS = """
    awk basename bash cat chmod cmp cp cut dd dirname env false find git grep head kill ln ls make
    mkdir mkfifo mv nohup printf rm rmdir sed seq setsid sh sleep sort tail tee test touch tr true
    wc yes
""".split()  # noqa: SIM905
AGISTER = [sys.executable, "-m", "agister"]
COMMAND_SECONDS = 120


def link_tools(folder):
    for name in TOOLS:
        if program := shutil.which(name):
            (folder / name).symlink_to(program)
    (folder / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (folder / "python3").chmod(0o755)


def wait_for(condition, seconds=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def write(folder, files):
    """Write files under `folder`.

    Text is dedented, bytes are exact, a dict or list is JSON (and so YAML), and None deletes.
    """
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, str):
            path.write_text(dedent(content).removeprefix("\n"))
        else:
            path.write_text(json.dumps(content, indent=1, ensure_ascii=False))


@dataclass
class Done:
    """A command that has ended. The properties are for `run --json`."""

    code: int
    out: str
    err: str
    home: Path

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def id(self):
        return self.json["run_id"]

    @property
    def output(self):
        return self.json["output"]

    @property
    def error(self):
        return self.json["error"]

    @property
    def folder(self):
        return self.home / "runs" / self.id

    @property
    def record(self):
        return json.loads((self.folder / "record.json").read_text())

    @property
    def calls(self):
        return {call["step"]: call for call in self.record["calls"]}

    @property
    def call(self):
        (only,) = self.record["calls"]
        return only

    def events(self, kind=None):
        return events_in(self.folder, kind)


def events_in(folder, kind=None):
    whole_lines = (folder / "events.jsonl").read_bytes().split(b"\n")[:-1]
    return [event for event in map(json.loads, whole_lines) if kind in (None, event["type"])]


class Started:
    """A command that is still running."""

    def __init__(self, process, home):
        self.process = process
        self.home = home

    def finish(self, code=None, stdin=b""):
        out, err = self.process.communicate(stdin, timeout=COMMAND_SECONDS)
        return _checked(Done(self.process.returncode, out.decode(), err.decode(), self.home), code)


def _checked(done, code):
    assert "Traceback" not in done.err, done.err
    if done.code == 70 and code != 70:
        raise AssertionError("\n".join(p.read_text() for p in done.home.glob("logs/*.log")))
    assert code in (None, done.code), f"exit {done.code}\n{done.out[-3000:]}\n{done.err}"
    return done


class Box:
    def __init__(self, root, tools, template):
        self.root = root
        self.home = root / "agister-home"
        self.repo = root / "repo"  # one commit, of README.md
        self.bin = root / "bin"  # first on PATH
        self.notes = root / "notes"  # $NOTES: where a fake agent writes files for the test
        self._started = []
        for name in ("user", "tmp", "bin", "notes"):
            (root / name).mkdir()
        shutil.copytree(template, self.repo)
        self.env = base_env(root, f"{self.bin}{os.pathsep}{tools}")
        self.env |= {"AGISTER_HOME": str(self.home), "NOTES": str(self.notes)}

    def _env_with(self, changes):
        return {k: v for k, v in (self.env | (changes or {})).items() if v is not None}

    def start(self, *args, cwd=None, env=None):
        process = subprocess.Popen(
            [*AGISTER, *map(str, args)],
            cwd=cwd or self.repo,
            env=self._env_with(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._started.append(process)
        return Started(process, self.home)

    def cli(self, *args, code=0, stdin=b"", cwd=None, env=None):
        """Run Agister to its end, and assert the exit code unless `code` is None."""
        data = stdin.encode() if isinstance(stdin, str) else stdin
        if not can_fork(AGISTER, variables := self._env_with(env), data):
            return self.start(*args, cwd=cwd, env=env).finish(code, data)
        status, out, err = run_forked(args, cwd or self.repo, variables, data, COMMAND_SECONDS)
        return _checked(Done(status, out.decode(), err.decode(), self.home), code)

    def run(self, *args, workflow="w", **options):
        return self.cli("run", workflow, "--json", *args, **options)

    def git(self, *args, cwd=None):
        command = ["git", *map(str, args)]
        done = subprocess.run(command, cwd=cwd or self.repo, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def settings(self, files):
        """Write files in Agister's home."""
        write(self.home, files)

    def files(self, files):
        """Write files in the repository."""
        write(self.repo, files)

    def commit(self, files=None):
        self.files(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def program(self, name, script):
        """Put a shell script, or any script with its own #! line, on PATH."""
        text = dedent(script).lstrip("\n")
        (self.bin / name).write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o755)

    def agent(self, name, script, **fields):
        """Define an agent that is a shell script, which gets the message on stdin."""
        command = ["sh", "-c", dedent(script)]
        self.settings({f"agents/{name}.yaml": {"runtime": "command", "command": command, **fields}})

    def one_call(self, script="echo done", **process):
        """Define workflow `w`, which binds process `p` to agent `a` at node `n`."""
        self.agent("a", script)
        self.settings(
            {
                "prompts/p.md": "Do the work.\n",
                "processes/p.yaml": {"prompt": "p", **process},
                "workflows/w.yaml": {"call": {"node": "n", "uses": "process:p", "agent": "a"}},
            }
        )

    def note(self, name):
        """Wait for a fake agent to write `$NOTES/<name>`, and return its text."""
        path = self.notes / name
        return wait_for(lambda: path.exists() and path.read_text()).strip()

    def close(self):
        for process in self._started:
            if process.poll() is None:
                process.terminate()
            with suppress(subprocess.TimeoutExpired, ValueError):
                process.communicate(timeout=10)
            process.kill()
            process.wait()


def base_env(root, path):
    who = {"NAME": "Test", "EMAIL": "test@example.com"}
    return {
        "PATH": str(path),
        "HOME": str(root / "user"),
        "TMPDIR": str(root / "tmp"),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(root),
        **{f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in who.items()},
        # Under `make coverage`, this has each child process measured too.
        **{k: v for k, v in os.environ.items() if k == "COVERAGE_PROCESS_CONFIG"},
    }
