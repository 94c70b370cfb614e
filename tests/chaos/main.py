"""Seeded chaos: racing writers, killed runners and agents, hangs, floods and garbage.

Each repository has random shapes, and ends with a revert, a rewind and a replay that are cut off.
The seed fixes what each trial does, but not the exact moment at which a signal lands.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from chaos.moves import Moves

from agister.common.errors import AgisterError
from agister.common.locks import try_lock
from agister.record.log.codec import line_hash
from agister.record.store import Store
from support.box import AGISTER, Box, base_env, link_tools
from support.shapes import draw_shapes, exact_files

FAULTS = (
    "unreadable records",
    "completed steps lost",
    "processes left",
    "stuck holds",
    "shared worktrees",
    "crashes",
    "files not restored",
    "other files changed",
)
STEPS = ("one", "two", "three")
MOODS = {
    "fine": 8,
    "slow": 3,
    "detach": 3,
    "garbage": 2,
    "fail": 1,
    "hang": 1,
    "deaf": 1,
    "flood": 0.5,
}
INTERRUPTIONS = {None: 4, "SIGKILL": 5, "SIGTERM": 1, "SIGINT": 1, "SIGHUP": 1, "agent": 2}
TRIALS_PER_REPOSITORY = 10
CLEANUP_TIMEOUT = 3.0
RUN_TIMEOUT = 120.0


def pick(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def set_up(root, rng):
    tools, template = root / "tools", root / "template"
    for folder in (tools, template):
        folder.mkdir(parents=True)
    link_tools(tools)
    commands = "git init -q . && git commit -q --allow-empty -m First"
    subprocess.run(commands, shell=True, check=True, cwd=template, env=base_env(root, tools))
    box = Box(root, tools, template)
    agent = {"command": [str(Path(__file__).with_name("agent.sh"))]}
    steps = [
        {"node": node, "uses": "process:p", "agent": "command", "on_failure": "continue"}
        for node in STEPS
    ]
    box.settings(
        {
            "agents/command.yaml": agent | {"runtime": "command"},
            "agents/claude.yaml": agent | {"runtime": "claude-code"},
            "prompts/p.md": "Work.\n",
            "processes/p.yaml": {
                "prompt": "p",
                "workspace": {"access": "read-write"},
                "stale": {"no_event": "600ms"},
            },
            "workflows/w.yaml": {"steps": steps},
        }
    )
    fragments = (
        b'{"type":"result"',
        b'{"type":"assistant","message":[]}\n',
        b"\x1b[2J\n",
        b"[" * 999,
    )
    (box.notes / "garbage").write_bytes(
        b"".join(rng.randbytes(500) + rng.choice(fragments) for _ in range(40))
    )
    return box


class Runner:
    def __init__(self, box, rng, number):
        self.box, self.interruption = box, pick(rng, INTERRUPTIONS)
        self.progress = box.notes / f"progress-{number}"
        self.after_lines, self.delay = rng.randrange(7), rng.random() * 0.08
        moods = " ".join(f"{step}={pick(rng, MOODS)}" for step in STEPS)
        flags = ["--agent", rng.choice(["command", "claude"]), *["--wait"] * (rng.random() < 0.7)]
        with self.progress.open("wb") as progress:
            self.process = subprocess.Popen(
                [*AGISTER, "run", "w", *flags],
                cwd=box.repo,
                env=box.env | {"MOODS": moods},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=progress,
                start_new_session=True,
            )

    @property
    def stderr_text(self):
        return self.progress.read_text(errors="replace")

    def interrupt(self):
        """Signal the runner or kill its agent. Return what was done, or None if nothing was."""
        while (
            self.interruption
            and self.stderr_text.count("\n") <= self.after_lines
            and self.process.poll() is None
        ):
            time.sleep(0.01)
        time.sleep(self.delay)
        if self.interruption is None or self.process.poll() is not None:
            return None
        if self.interruption != "agent":
            self.process.send_signal(signal.Signals[self.interruption])
            return self.interruption
        with suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                if "AGISTER_STEP" in child.environ():
                    child.kill()
                    return self.interruption
        return None


def leftover_processes(box):
    """Find the trial's processes by its own variable, and not by the product's marks."""
    processes = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("NOTES") == str(box.notes):
                processes.append(process)
    return processes


def hold_is_free(box):
    if not (path := box.repo / ".git/agister/hold").exists():
        return True
    with path.open() as file:
        return try_lock(file.fileno(), exclusive=True)


def read_run(store, run_id):
    """Return the run's record, or None if it or the hash chain of its log is broken."""
    try:
        json.loads((store.folder(run_id) / "record.json").read_bytes())
        lines = (store.folder(run_id) / "events.jsonl").read_bytes().split(b"\n")[:-1]
        links = [json.loads(line)["prev"] for line in lines]
        return store.read(run_id) if links == [None, *map(line_hash, lines[:-1])] else None
    except (OSError, ValueError, AgisterError):
        return None


def lost_steps(record, stderr_text, writes):
    """Count the steps that the record lacks, though they were reported or a later one began."""
    ended = {call.step: call.status for call in record.calls if call.status != "lost"}
    reported = re.findall(r"(?m)^\[(\w+)\] completed", stderr_text)
    begun = max((STEPS.index(step) for run, step, _ in writes if run == record.run_id), default=0)
    return len(
        {s for s in reported if ended.get(s) != "completed"} | (set(STEPS[:begun]) - ended.keys())
    )


def trial(box, rng, tally):
    store = Store(box.home)
    known = set(store.ids())
    (box.notes / "writes").write_text("")
    runners = [Runner(box, rng, number) for number in range(rng.choice([1, 1, 2, 3]))]
    with ThreadPoolExecutor() as pool:
        interruptions = [pool.submit(runner.interrupt) for runner in runners]
        for runner in runners:
            try:
                runner.process.wait(RUN_TIMEOUT)
            except subprocess.TimeoutExpired:
                runner.process.kill()
                tally["crashes"] += 1
    tally.update(
        f"interruption: {interruption.result()}"
        for interruption in interruptions
        if interruption.result()
    )
    deadline = time.monotonic() + CLEANUP_TIMEOUT
    while (not hold_is_free(box) or leftover_processes(box)) and time.monotonic() < deadline:
        time.sleep(0.05)
    left = leftover_processes(box)
    tally["processes left"] += len(left)
    tally["stuck holds"] += not hold_is_free(box)
    for process in left:
        with suppress(psutil.Error):
            process.kill()
    writes = [line.split() for line in (box.notes / "writes").read_text().splitlines()]
    writer_order = [run for run, _ in groupby(run for run, _, _ in writes)]
    tally["shared worktrees"] += len(writer_order) - len(set(writer_order))
    tally["crashes"] += sum(
        r.process.returncode == 70 or "Traceback" in r.stderr_text for r in runners
    )
    for run_id in set(store.ids()) - known:
        tally["runs"] += 1
        if (record := read_run(store, run_id)) is None:
            tally["unreadable records"] += 1
            continue
        tally[f"status: {record.status}"] += 1
        stderr_text = "".join(
            r.stderr_text for r in runners if f"run {run_id}: w in" in r.stderr_text
        )
        tally["completed steps lost"] += lost_steps(record, stderr_text, writes)


def untouched_files(box):
    """The agents write only a file for each step."""
    own = {f"{step}.txt" for step in STEPS}
    return {name: file for name, file in exact_files(box.repo).items() if name not in own}


def in_one_repository(root, seed, tally):
    rng = random.Random(seed)
    box = set_up(root, rng)
    shapes, scripts = draw_shapes(box, rng)
    start, store = untouched_files(box), Store(box.home)

    def noting_faults(number, work, *arguments):
        faults = sum(tally[fault] for fault in FAULTS)
        work(*arguments)
        if sum(tally[fault] for fault in FAULTS) > faults:
            print(f"trial {seed}/{number} has a fault, in {', '.join(shapes)}", file=sys.stderr)
            shutil.copytree(box.notes, root / f"notes-{number}")

    for number in range(TRIALS_PER_REPOSITORY):
        noting_faults(number, trial, box, random.Random(f"{seed}/{number}"), tally)
    tally["other files changed"] += untouched_files(box) != start
    earlier = len(store.ids())
    noting_faults("moves", Moves(box, scripts, rng, tally).play)
    tally["runs"] += len(store.ids()) - earlier
    # One undisturbed run must be admitted, and must leave no dead run unfinished.
    tally["stuck holds"] += box.run(code=None).code == 3 or bool(store.unfinished())
    tally["unreadable records"] += sum(read_run(store, run_id) is None for run_id in store.ids())


def worker(root, seed, runs):
    tally = Counter()
    for number in range(runs):
        if tally["runs"] < runs:
            in_one_repository(root / str(number), f"{seed}/{number}", tally)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--workers", type=int, default=os.cpu_count() or 2)
    args = parser.parse_args()
    root, started = Path(tempfile.mkdtemp(prefix="agister-chaos-")).resolve(), time.monotonic()
    share = -(-args.runs // args.workers)
    with ThreadPoolExecutor(args.workers) as pool:
        jobs = [
            pool.submit(worker, root / str(n), f"{args.seed}/{n}", share)
            for n in range(args.workers)
        ]
        tally = sum((job.result() for job in jobs), Counter())
    print(f"{tally['runs']} runs in {time.monotonic() - started:.0f} s, seed {args.seed}")
    for name in (*sorted(name for name in tally if ":" in name), *FAULTS):
        print(f"{tally[name]:6}  {name}")
    if tally["runs"] < args.runs or any(tally[fault] for fault in FAULTS):
        sys.exit(f"chaos failed; its homes and repositories are in {root}")
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
