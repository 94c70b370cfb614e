"""One repository's files through a revert, a rewind and a replay, each of them struck."""

import signal
import time

from support.faults.kill_at_rename import broken_at_rename
from support.shapes import exact_files

BLOWS = ("SIGKILL", "SIGKILL", "SIGTERM", "SIGINT", "kill", "kill", "fail")


class Moves:
    def __init__(self, box, scripts, dice, tally):
        self.box, self.dice, self.tally = box, dice, tally
        script = "; ".join(["h=chaos", *dice.sample(scripts, len(scripts))])
        writer = {"node": "write", "access": "read-write"}
        steps = {
            "spoil": writer | {"run": f"{script}; exit 1", "on_failure": "revert"},
            "keep": writer | {"run": script},
            "idle": {"run": "true"},
        }
        box.settings({f"workflows/{name}.yaml": {"steps": [step]} for name, step in steps.items()})

    def calm(self, *words):
        began = time.monotonic()
        done = self.box.cli(*words, "--json", code=None)
        self.seconds = time.monotonic() - began
        return done

    def struck(self, *words):
        blow = self.dice.choice(BLOWS)
        if blow in signal.Signals.__members__:
            started = self.box.start(*words)
            started.process.stderr.readline()  # the run has begun
            time.sleep(self.seconds * self.dice.uniform(0, 0.4))
            started.process.send_signal(signal.Signals[blow])
        else:
            env = broken_at_rename(self.box, self.dice.randint(1, 6), blow)
            started, blow = self.box.start(*words, env=env), f"{blow} at a rename"
        started.process.communicate()
        self.tally["crashes"] += started.process.returncode == 70
        self.tally[f"blow to a move: {blow}"] += started.process.returncode != 0

    def expect(self, *allowed):
        self.tally["files not restored"] += exact_files(self.box.repo) not in allowed

    def play(self):
        start = exact_files(self.box.repo)
        self.calm("run", "idle")
        self.struck("run", "spoil")
        self.calm("runs", "resume", "last")  # it is refused if there is nothing to go on with
        self.expect(start)
        kept = self.calm("run", "keep").id
        left = exact_files(self.box.repo)
        rewind, replay = ("run", "idle", "--reuse", kept, "--rewind"), ("run", "--reuse", kept)
        for words, end in ((rewind, start), (replay, left)):
            self.struck(*words)
            self.calm("run", "idle")
            self.expect(start, left)
            self.calm(*words)
            self.expect(end)
