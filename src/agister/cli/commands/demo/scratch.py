"""The scratch folders and repositories in which the demos work, and their commands there."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agister.cli.output import print_result
from agister.cli.parser import Arguments
from agister.common.errors import AgisterError
from agister.operations.setting_up.init import plan_examples, verify_document
from agister.settings.install import Files, write_files
from agister.settings.layers import FOLDER
from agister.worktree.git import git
from agister.worktree.temp_repository import make_repository

DEMO = Path(__file__).parent / "data"
SCRIPTED = (
    "The agent is scripted: no model is asked, and nothing is spent.\n"
    "The engine, git, the tests and the record are real."
)
VERIFY = verify_document(f"{shlex.quote(sys.executable)} -m unittest -q", python=True).encode()
# Whatever the user's own git settings are, a demo's commits need no key and run no hook.
_GIT_SETTINGS = {
    "user.name": "agister",
    "user.email": "agister",
    "commit.gpgSign": "false",
    "core.hooksPath": "/dev/null",
}


def scratch_paths() -> tuple[Path, Path]:
    """Make a scratch folder, and return where a home and a repository go in it."""
    folder = Path(tempfile.mkdtemp(prefix="agister-demo-")).resolve()
    return folder / "home", folder / "repo"


def scripted_examples(home: Path, *prefixes: str) -> dict[str, bytes]:
    """Return the examples under `prefixes`, scripted, so that no run from a page costs money."""
    return {
        name: data.replace(b"agent: default", b"agent: scripted")
        for name, data in plan_examples(home, "claude").result().items()
        if name.startswith(prefixes)
    }


def make_demo_repository(root: Path) -> None:
    names = ("pages.py", "test_pages.py", "AGENTS.md")
    commit_files(root, {name: (DEMO / f"{name}.txt").read_bytes() for name in names})
    brief = (DEMO / "task.md.txt").read_bytes()
    write_files(root, {"task.md": brief, f"{FOLDER}/verifies/repo.yaml": VERIFY})


def commit_files(root: Path, files: Files) -> None:
    """Make a repository whose first commit holds the files."""
    write_files(root, files)
    make_repository(root)
    for name, value in _GIT_SETTINGS.items():
        git(root, "config", name, value)


def run_command(
    args: Arguments, home: Path, root: Path, *words: str, program: Sequence[str] = ("agister",)
) -> None:
    """Show a command of Agister's, and run it. `program` is a module and its arguments."""
    typed = shlex.join(("agister", *words))
    print_result(f"\n$ {typed}")
    command = [sys.executable, "-P", "-m", *program, "--home", str(home), *words]
    stdout = sys.stderr if args.json else None
    # subprocess.run would kill the command at Ctrl-C, before it could end its agents.
    with subprocess.Popen(command, cwd=root, stdin=subprocess.DEVNULL, stdout=stdout) as process:
        code = process.wait()
    if code:
        error = AgisterError(f"the demo ends here, as `{typed}` did not succeed")
        error.exit_code = code if code > 0 else 128 - code
        raise error
