"""Run Agister on a pseudo-terminal that is its controlling one, as a person's shell would."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

from support.box import AGISTER, Done, wait_for
from support.fakes.claude_turns import SESSION, result, say
from support.terminal import Terminal

# What a terminal answers when a program asks where the cursor is, and what it can do.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62;c"}


class Person(Terminal):
    def __init__(self, descriptor, process, home):
        super().__init__(descriptor, process)
        self.home = home
        self._answered = 0

    def read(self):
        """Return the screen's text so far, without escape sequences and white space."""
        raw = self.raw
        for question, answer in ANSWERS.items():
            if asked := self.data.count(question, self._answered):
                self.press(answer * asked)
        self._answered = len(self.data)
        return re.sub(r"\x1b\[[\d;?<>]*[A-Za-z]|\s", "", raw)

    def waits(self, condition):
        try:  # on a busy machine, OpenCode takes over a minute to draw its first screen
            return wait_for(lambda: (self.read(), condition())[1], 180)
        except AssertionError:
            raise AssertionError(f"gave up; the screen ends with {self.read()[-2500:]}") from None

    def sees(self, text):
        self.waits(lambda: re.sub(r"\s", "", text) in self.read())

    def press(self, keys):
        with suppress(OSError):
            os.write(self.descriptor, keys)

    def answers(self, keys, *, until):
        """Press the keys each second until a text shows, as a new dialog ignores the first ones."""
        pressed = time.monotonic()

        def is_answered():
            nonlocal pressed
            shows = re.sub(r"\s", "", until) in self.read()
            if not shows and time.monotonic() > pressed + 1:
                self.press(keys)
                pressed = time.monotonic()
            return shows

        self.waits(is_answered)

    def says(self, text):
        """Type a line. Enter comes once it shows, or it would count as part of a paste."""
        self.press(b"\x1b[200~" + text.encode() + b"\x1b[201~")
        self.sees(text)
        self.press(b"\r")

    def closes_the_terminal(self):
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, self.descriptor)  # so that the number stays ours to close
        os.close(null)

    def done(self, code=0):
        """Wait for the end of a command that was given `--json`."""
        self.waits(lambda: self.process.poll() is not None)
        done = Done(self.process.returncode, self.process.stdout.read(), self.raw, self.home)
        assert done.code == code, done.err[-3000:]
        return done


@contextmanager
def at_terminal(box, *args, cwd=None):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    process = subprocess.Popen(
        [*AGISTER, *map(str, args), "--json"],
        cwd=cwd or box.repo,
        env=box.env | {"TERM": "xterm-256color"},
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=theirs,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    try:
        yield Person(ours, process, box.home)
    finally:
        process.terminate()
        os.close(ours)
        process.communicate()


def fake_claude(box, name="a", **agent):
    """Define a Claude Code that runs `$NOTES/<step>.sh` in a turn, and keeps what it was given."""
    init = {"type": "system", "subtype": "init", "session_id": SESSION, "model": "canned"}
    box.program(
        "claude",
        f"""
        [ "$1" = --version ] && exec printf '2.1.0 (Claude Code)\\n'
        printf '%s\\n' "$*" > "$NOTES/$AGISTER_STEP.args"
        [ "$1" = -p ] || exec sh -e "$NOTES/session.sh" "$@"
        cat > "$NOTES/$AGISTER_STEP.message"
        {say(init)}
        [ ! -e "$NOTES/$AGISTER_STEP.sh" ] || . "$NOTES/$AGISTER_STEP.sh"
        {result()}
        """,
    )
    box.settings({f"agents/{name}.yaml": {"runtime": "claude-code", **agent}})


def by_hand(box, script, *args, code=0, **options):
    """Run a command of Agister's on a terminal, where the agent's program runs that script."""
    (box.notes / "session.sh").write_text(script)
    with at_terminal(box, *args, **options) as person:
        return person.done(code)


@contextmanager
def left_open(box, script, *args):
    """Begin a session whose program runs that script and then waits. Yields also its pid."""
    (box.notes / "pid").unlink(missing_ok=True)
    (box.notes / "session.sh").write_text(f'{script}\necho $$ > "$NOTES/pid"; exec sleep 600')
    with at_terminal(box, *args) as person:
        person.waits((box.notes / "pid").exists)
        yield person, int(box.note("pid"))
