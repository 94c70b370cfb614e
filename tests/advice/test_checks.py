"""Advice about a check that cannot start."""

import os
import shutil

import pytest

from support.advice import follows
from support.fakes.claude_turns import verified

pytestmark = pytest.mark.slow


@follows("engine/check_start/files.py _trouble_with: chmod")
def test_chmod_lets_the_check_start(box, user):
    box.commit({"run tests": "#!/bin/sh\n"})
    verified(box, "echo done", {"command": "'./run tests'"})
    user.follows(user.types("run", "w", code=3).text, "chmod")
    box.commit()
    user.types("run", "w")


@follows("engine/check_start/walk.py _needs_bash: bash")
@pytest.mark.skipif("dash" not in os.path.realpath("/bin/sh"), reason="/bin/sh may be bash")
def test_bash_reads_what_sh_cannot(box, user):
    command = "[[ -n $HOME ]]"
    verified(box, "echo done", {"command": command})
    user.follows(user.types("run", "w", code=3).text, "bash", fill={"...": command})
    verified(box, "echo done", {"command": user.followed[-1]})
    user.types("run", "w")


@follows(
    "engine/check_start/files.py not_on_path: ?",
    "engine/check_start/output.py _missing_package: ?",
)
@pytest.mark.parametrize(("script", "code"), [("tool", 3), ("node -e \"require('tool')\"", 1)])
def test_npm_installs_what_the_check_lacks(box, user, script, code):
    for name in ("node", "npm"):
        (box.bin / name).symlink_to(shutil.which(name) or pytest.skip(f"needs {name}"))
    box.env |= {"npm_config_offline": "true", "npm_config_audit": "false"}
    package = {"scripts": {"test": script}, "devDependencies": {"tool": "file:../tool"}}
    tool = {"name": "tool", "version": "1.0.0", "bin": "index.js"}
    box.files({"web/package.json": package, "tool/package.json": tool})
    box.files({"tool/index.js": "#!/usr/bin/env node\n", ".gitignore": "node_modules\n"})
    (box.repo / "tool/index.js").chmod(0o755)
    box.commit()
    verified(box, "echo done", {"command": "cd web && npm test"})
    user.follows(user.types("run", "w", code=code).text, "npm install")
    user.types("run", "w")
