"""Real projects from `tests/projects/fetch`, each made a git repository with a team's hooks."""

import shutil
import subprocess
import sys
from pathlib import Path

from support.box import write

REFUSED_MARK = "DO-NOT-COMMIT"
MARK_REFUSAL = "remove the marked lines"
MESSAGE_REFUSAL = "start the subject with feat: or chore:"
# Each notes what it did in $NOTES/hooks. That variable reaches it only in the user's environment.
HOOK_SCRIPTS = {
    "scripts/trim.sh": r"""
        for file in "$@"; do
            grep -q ' $' "$file" || continue
            sed 's/ *$//' "$file" >"$file.new" && mv "$file.new" "$file"
            echo "trimmed $file" >>"$NOTES/hooks"
        done
    """,
    "scripts/no-marks.sh": f"""
        for file in $(grep -l {REFUSED_MARK} "$@" </dev/null); do
            echo "refused $file" >>"$NOTES/hooks"
            echo "$file: {MARK_REFUSAL}"
            exit 1
        done
    """,
    "scripts/subject.sh": f"""
        subject=$(head -n 1 "$1")
        case $subject in
            "feat: "* | "chore: "*) echo "accepted $subject" >>"$NOTES/hooks" ;;
            *) echo "refused $subject" >>"$NOTES/hooks"; echo "{MESSAGE_REFUSAL}"; exit 1 ;;
        esac
    """,
}


def link_programs(box, cache):
    """Put the installed Agister on PATH, and a python3 without this suite's packages."""
    (box.bin / "agister").symlink_to(cache / "venv/bin/agister")
    (box.bin / "python3").symlink_to(Path(sys.executable).resolve())


class Project:
    """A project installed with its hooks, in one commit on `main`. Subclasses add the language."""

    def __init__(self, box, cache):
        self.box, self.cache = box, cache
        self.user = Path(box.env["HOME"])
        shutil.rmtree(box.repo)
        shutil.copytree(cache / self.source, box.repo)
        box.git("init", "-q", "-b", "main")
        box.files(HOOK_SCRIPTS)
        self.set_up()
        self.commit("chore: import the release")

    def shell(self, line, code=0, cwd=None):
        """Run a line as the user would type it, and return its stdout."""
        done = subprocess.run(
            ["sh", "-c", line],
            cwd=cwd or self.box.repo,
            env=self.box.env,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, f"$ {line}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
        return done.stdout

    def commit(self, subject):
        self.shell(f"git add -A && git commit -qm '{subject}'")

    def append(self, path, text):
        with (self.box.repo / path).open("a") as file:
            file.write(text)

    @property
    def hook_notes(self):
        return (self.box.notes / "hooks").read_text().splitlines()


class PythonProject(Project):
    """ItsDangerous: a src layout, installed editable in .venv, with pre-commit."""

    source = "python"
    comment = "#"
    tools = ("freezegun", "pre-commit", "pytest")
    core = "src/itsdangerous/encoding.py"
    ignored = "src/itsdangerous/local_settings.py"
    load_ignored = "from . import local_settings"

    def set_up(self):
        def hook(name, **more):
            entry = f"sh scripts/{name}.sh"
            return {"id": name, "name": name, "language": "system", "entry": entry, **more}

        hooks = [
            hook("trim", types=["python"], stages=["pre-commit"]),
            hook("no-marks", types=["python"], stages=["pre-commit"]),
            hook("subject", stages=["commit-msg"]),
        ]
        self.box.files(
            {
                ".gitignore": ".venv/\n__pycache__/\nlocal_settings.py\n",
                ".pre-commit-config.yaml": {"repos": [{"repo": "local", "hooks": hooks}]},
            }
        )
        self.install()
        self.shell(".venv/bin/pre-commit install -t pre-commit -t commit-msg")
        loaded = self.shell(".venv/bin/python -c 'import itsdangerous as i; print(i.__file__)'")
        assert Path(loaded.strip()).is_relative_to(self.box.repo / "src")

    def module(self, name):
        return f"src/itsdangerous/{name}.py"

    def code(self, name, value):
        return f"def {name}():\n    return {value}"

    def test(self, name, value):
        lines = (f"from itsdangerous.{name} import {name}", f"def test_{name}():")
        text = "\n\n\n".join(lines) + f"\n    assert {name}() == {value}"
        return f"tests/test_itsdangerous/test_{name}.py", text


class UvProject(PythonProject):
    install_and_test = "uv run --locked pytest -v"

    def install(self):
        (self.box.bin / "uv").symlink_to(self.cache / "uv/bin/uv")
        wheels = (self.cache / "wheels").as_uri()
        config = f'offline = true\nno-index = true\nfind-links = ["{wheels}"]\n'
        write(self.user, {".config/uv/uv.toml": config})
        # The wheels are for this Python and this system alone.
        version = "{}.{}".format(*sys.version_info)
        here = f"python_version == '{version}' and sys_platform == '{sys.platform}'"
        self.append("pyproject.toml", f'\n[tool.uv]\nenvironments = ["{here}"]\n')
        self.shell(f"uv add --dev {' '.join(self.tools)}")


class PipProject(PythonProject):
    _install = "python3 -m venv .venv && .venv/bin/pip install -r requirements/dev.txt -e ."
    install_and_test = f"{_install} && .venv/bin/pytest -v"

    def install(self):
        config = f"[global]\nno-index = true\nfind-links = {(self.cache / 'wheels').as_uri()}\n"
        write(self.user, {".config/pip/pip.conf": config})
        # The release pins tools that are older than the newest Python.
        shutil.rmtree(self.box.repo / "requirements")
        self.box.files({"requirements/dev.txt": "\n".join((*self.tools, ""))})
        self.shell(self._install)


class NpmProject(Project):
    """shell-quote, with husky. The hook that `husky init` writes runs the tests."""

    source = "node"
    comment = "//"
    core = "index.js"
    ignored = "local_settings.js"
    load_ignored = "require('./local_settings');"
    install_and_test = "npm ci && npm test"

    def set_up(self):
        for name in ("node", "npm", "npx"):
            (self.box.bin / name).symlink_to(shutil.which(name))
        config = f"offline=true\naudit=false\nupdate-notifier=false\ncache={self.cache / 'npm'}\n"
        write(self.user, {".npmrc": config})
        self.box.files({".gitignore": "node_modules/\nlocal_settings.js\n"})
        self.shell("npm ci && npx husky init")
        self.append(
            ".husky/pre-commit",
            "files=$(git diff --cached --name-only --diff-filter=d -- '*.js')\n"
            "sh scripts/trim.sh $files\n"
            "git add -- $files\n"
            "sh scripts/no-marks.sh $files\n",
        )
        self.box.files({".husky/commit-msg": 'sh scripts/subject.sh "$1"\n'})

    def module(self, name):
        return f"{name}.js"

    def code(self, name, value):
        return f"module.exports = function {name}() {{\n    return {value};\n}};"

    def test(self, name, value):
        return f"test/{name}.js", (
            f"require('tape')('test_{name}', function (t) {{\n"
            f"    t.equal(require('../{name}')(), {value});\n"
            "    t.end();\n"
            "});"
        )
