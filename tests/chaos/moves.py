"""Interrupt a revert, a rewind and a replay, and check the repository's files after each."""

import signal
import time

from support.faults.kill_at_rename import broken_at_rename
from support.shapes import exact_files

INTERRUPTIONS = ("SIGKILL", "SIGKILL", "SIGTERM", "SIGINT", "kill", "kill", "fail")


class Moves:
    def __init__(self, box, scripts, rng, tally):
        self.box, self.rng, self.tally = box, rng, tally
        script = "; ".join(["h=chaos", *rng.sample(scripts, len(scripts))])
        writer = {"node": "write", "access": "read-write"}
        steps = {
            "spoil": writer | {"run": f"{script}; exit 1", "on_failure": "revert"},
            "keep": writer | {"run": script},
            "idle": {"run": "true"},
        }
        box.settings({f"workflows/{name}.yaml": {"steps": [step]} for name, step in steps.items()})

    def run_whole(self, *words):
        began = time.monotonic()
        done = self.box.cli(*words, "--json", code=None)
        self.seconds = time.monotonic() - began
        return done

    def run_interrupted(self, *words):
        interruption = self.rng.choice(INTERRUPTIONS)
        if interruption in signal.Signals.__members__:
            started = self.box.start(*words)
            started.process.stderr.readline()  # the run has begun
            time.sleep(self.seconds * self.rng.uniform(0, 0.4))
            started.process.send_signal(signal.Signals[interruption])
        else:
            env = broken_at_rename(self.box, self.rng.randint(1, 6), interruption)
            started, interruption = self.box.start(*words, env=env), f"{interruption} at a rename"
        started.process.communicate()
        self.tally["crashes"] += started.process.returncode == 70
        self.tally[f"interrupted move: {interruption}"] += started.process.returncode != 0

    def expect(self, *allowed):
        self.tally["files not restored"] += exact_files(self.box.repo) not in allowed

    def play(self):
        start = exact_files(self.box.repo)
        self.run_whole("run", "idle")
        self.run_interrupted("run", "spoil")
        self.run_whole("runs", "resume", "last")  # it is refused if there is nothing to go on with
        self.expect(start)
        kept = self.run_whole("run", "keep").id
        left = exact_files(self.box.repo)
        rewind, replay = ("run", "idle", "--reuse", kept, "--rewind"), ("run", "--reuse", kept)
        for words, end in ((rewind, start), (replay, left)):
            self.run_interrupted(*words)
            self.run_whole("run", "idle")
            self.expect(start, left)
            self.run_whole(*words)
            self.expect(end)
