"""Run the commands that Agister's messages advise, exactly as they are printed.

The user works outside the repository and passes `--dir` and `--home`. Both paths hold a space and a
quote, so badly quoted advice fails. `$AGISTER_HOME` names another home, which nothing may touch.
"""

import re
import shlex
import subprocess

import pytest

from support.box import AGISTER

_TAKES_DIR = re.compile(
    r"(run|exec|guard|check|doctor|test|brief|gate|council|workflow|process|agent) .*"
    r"|init .*--repo.*|goals (add|work|sync) .*"
)


def follows(*sites):
    """Mark a test as following the advice at these sites of `support.advice_sites`."""
    return pytest.mark.follows(*sites)


class User:
    def __init__(self, box):
        self.box = box
        self.place = box.root / "elsewhere"
        self.other_home = box.root / "another home"
        self.followed = []
        self.place.mkdir()
        box.program("agister", f'exec {shlex.join(AGISTER)} "$@"')

    def _call(self, method, words, env, **options):
        words = [*map(str, words)]
        if _TAKES_DIR.fullmatch(" ".join(words) + " "):
            end = words.index("--") if "--" in words else len(words)
            words[end:end] = ["--dir", self.box.repo]
        env = {"AGISTER_HOME": str(self.other_home), **(env or {})}
        return method("--home", self.box.home, *words, cwd=self.place, env=env, **options)

    def start(self, *words, env=None):
        return self._call(self.box.start, words, env)

    def types(self, *words, code=0, env=None):
        """Run Agister. What it printed on both streams is in `.text` of the result."""
        done = self._call(self.box.cli, words, env, code=code)
        done.text = done.out + done.err
        return done

    def follows(self, text, words, *, fill=None, add="", code=0, env=None):
        """Run the first command in `text` that has these words, exactly as it is printed.

        `fill` replaces its placeholders, and `add` is what the message asks to be appended.
        """
        line = command_in(text, words)
        for placeholder, value in (fill or {}).items():
            assert placeholder in line, line
            line = line.replace(placeholder, value)
        return self.pastes(f"{line} {add}", code=code, env=env)

    def pastes(self, line, *, code=0, env=None):
        """Run a line in a shell, answer yes to any question, and return what it printed."""
        self.followed.append(line)
        done = subprocess.run(
            ["sh", "-c", line],
            cwd=self.place,
            env=self.box.env | {"AGISTER_HOME": str(self.other_home), **(env or {})},
            input="yes\n",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert code in (None, done.returncode), f"$ {line}\n{done.stdout}"
        return done.stdout


def has_words(line, words):
    """Whether the shell line holds these words, in this order."""
    try:
        typed = iter(shlex.split(line))
    except ValueError:
        return False
    return all(word in typed for word in words.split())


def command_in(text, words):
    """Return the first command in `text` that has these words.

    A command is in backticks, or runs from the word `agister` to the end of its line.
    """
    quoted = re.findall(r"`([^`\n]+)`", text)
    bare = re.findall(r"(?m)(?:^ +|: |with )(agister [^`\n]*)$", text)
    matching = [line for line in (*quoted, *bare) if has_words(line, words)]
    assert matching, f"no command with {words!r} in:\n{text}"
    return matching[0]
