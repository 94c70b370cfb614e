"""The bare repository behind the mock, and what people and the forge itself do to it."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.box import base_env, write

PRE_RECEIVE = """#!/bin/sh
while read -r old new ref; do
    if git config --get-all forge.protected | grep -qxF "$ref"; then
        echo "error: Protected branch update failed for $ref." >&2
        exit 1
    fi
done
"""


class Repository:
    def __init__(self, folder, default_branch):
        self.path = folder / "project.git"
        self.env = base_env(folder, os.environ["PATH"])
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Person", f"GIT_{role}_EMAIL": "person@example.com"}
        self.path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "-b", default_branch)
        with (self.path / "config").open("a") as config:
            config.write("[http]\nreceivepack = true\n[receive]\nautogc = false\n")
            config.write("hideRefs = refs/pull\nhideRefs = refs/merge-requests\n")
            config.write("[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n")
        write(self.path, {"hooks/pre-receive": PRE_RECEIVE})
        (self.path / "hooks/pre-receive").chmod(0o755)

    def try_git(self, *args, cwd=None):
        command = ["git", *map(str, args)]
        return subprocess.run(command, cwd=cwd or self.path, env=self.env, capture_output=True)

    def git(self, *args, cwd=None):
        done = self.try_git(*args, cwd=cwd)
        assert done.returncode == 0, done.stderr.decode() + done.stdout.decode()
        return done.stdout.decode(errors="replace").strip()

    def branches(self):
        lines = self.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in lines.splitlines())

    def resolve(self, revision):
        done = self.try_git("rev-parse", "-q", "--verify", f"{revision}^{{commit}}")
        return done.stdout.decode().strip() or None

    def commits(self, base, head):
        """List the id, parents, author's name and message of each, oldest first."""
        listed = self.git(
            "log", "--reverse", "--format=%x01%H%x00%P%x00%an%x00%B", f"{base}..{head}"
        )
        rows = (row.split("\0") for row in listed.split("\1")[1:])
        return [(id, parents.split(), name, text.strip()) for id, parents, name, text in rows]

    def conflicts(self, one, other):
        return self.try_git("merge-tree", "--write-tree", one, other).returncode != 0

    @contextmanager
    def checkout(self, start, ref):
        """Give a clone at `start`, and then point `ref` at whatever it has checked out."""
        with TemporaryDirectory(dir=self.path.parent) as name:
            self.git("clone", "-q", "--shared", "--no-checkout", "--template=", self.path, name)
            self.git("checkout", "-q", "--detach", start, cwd=name)
            yield Path(name)
            self.git("fetch", "-q", name, f"+HEAD:{ref}")

    def commit(self, ref, start, files, message):
        with self.checkout(self.resolve(start), ref) as clone:
            files(clone) if callable(files) else write(clone, files)
            self.git("add", "-Af", cwd=clone)
            self.git("commit", "-q", "--allow-empty", "-m", message, cwd=clone)
        return self.resolve(ref)

    def merge(self, base, head, method, message):
        ref = f"refs/heads/{base}"
        tip = self.resolve(ref)
        steps = {
            "merge": [("merge", "--no-ff", "-m", message, head)],
            "squash": [("merge", "--squash", head), ("commit", "--allow-empty", "-m", message)],
            "rebase": [("rebase", "--force-rebase", tip, head)],
        }
        with self.checkout(tip, ref) as clone:
            for step in steps[method]:
                self.git(*step, cwd=clone)
        return self.resolve(ref)

    def diff_lines(self, base, head, file):
        """Map each line that the diff shows in the file's new form to its old number, or None."""
        change = f"{base}...{head}"
        moved = self.git("diff", "-M", "-z", "--name-status", "--diff-filter=R", change).split("\0")
        old_name = dict(zip(moved[2::3], moved[1::3], strict=True)).get(file, file)
        command = ("--literal-pathspecs", "diff", "-M", change, "--", old_name, file)
        diff = self.try_git(*command).stdout.decode(errors="replace")  # a blank last line counts
        shown, old, new = {}, None, None
        for line in diff.split("\n"):
            if line.startswith("diff --git"):
                new = None
            elif line.startswith("@@"):
                old, new = (int(part[1:].split(",")[0]) for part in line.split()[1:3])
            elif new is not None and line[:1] in ("+", "-", " "):
                if line[0] != "-":
                    shown[new] = old if line[0] == " " else None
                old, new = old + (line[0] != "+"), new + (line[0] != "-")
        return shown
