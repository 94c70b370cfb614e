"""Run a command, list its steps, and disturb it at one of them.

A step is a request to the forge, an agent's turn, or the moment before or after a write of the
goal. It is named by how far the stored goal has come, so a command that is run again after a kill
has the same names for the steps that are left.
"""

import json
import threading
from collections import Counter
from socketserver import StreamRequestHandler, TCPServer
from typing import NamedTuple

import psutil

from support.box import wait_for, write
from support.delivery.goals import ROLES
from support.faults.report_goal_writes import reporting_writes
from support.forge.messages import GIT_ROUTES
from support.processes import living

# An agent does its work, says which commit it saw, and waits for the test before it answers.
_TURN = """
    {work}
    exec bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}; echo "$0" >&3; read -u 3' \\
        "{role} $ROUND $(git rev-parse HEAD)"
"""


class Step(NamedTuple):
    stage: int  # of the stored goal, counted in the order in which they were first seen
    kind: str  # goal, turn, git, or a request of the API: read or change
    name: str
    count: int = 1  # among those of this stage and name


class Stepper:
    def __init__(self, box, forge, implement):
        self._box, self._lock, self._stages = box, threading.RLock(), {}
        self._process, self._orphans, self._cases, self._disturb = None, [], (), None
        self.steps, self.hit, self._counts = [], None, Counter()
        self._server = TCPServer(("127.0.0.1", 0), _Handler)
        self._server.report = self._report
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        port = self._server.server_address[1]
        self._env = reporting_writes(box, port)
        for role in ROLES:
            work = implement if role == "implement" else ""
            write(box.notes, {f"{role}.sh": _TURN.format(work=work, port=port, role=role)})
        forge.intercept = self._request

    def run(self, command, cases=(), disturb=None):
        """Run it to its end. The first (step, how) of `cases` that it reaches becomes `hit`.

        That step is left to `disturb(how, answer)`, which returns what the client gets.
        """
        self.steps, self.hit, self._counts = [], None, Counter()
        self._cases, self._disturb = cases, disturb
        done = self._box.cli(*command, env=self._env, code=None)
        wait_for(lambda: not living(self._orphans))
        self._orphans, self._cases = [], ()
        return done

    def kill(self):
        """Kill Agister alone. Ending what it started is its own job."""
        self._orphans = [child.pid for child in self._process.children(recursive=True)]
        self._process.kill()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _request(self, request, answer):
        is_change = request.method != "GET"
        if request.path.endswith("/graphql"):
            is_change = request.json["query"].lstrip().startswith("mutation")
        kind = "git" if request.name in GIT_ROUTES.values() else "change" if is_change else "read"
        return self._reach(kind, request.name, answer)

    def _report(self, line):
        if line.startswith("started"):
            self._process = psutil.Process(int(line.split()[1]))
            return True
        if line.endswith("a write"):
            return self._reach("goal", line, lambda: True)

        def finish_turn():
            with (self._box.notes / "finished").open("a") as finished:
                return finished.write(f"{line}\n")

        return self._reach("turn", line.split()[0], finish_turn)

    def _reach(self, kind, name, answer):
        with self._lock:
            goals = [json.loads(p.read_text()) for p in self._box.home.glob("goals/*/goal.json")]
            stage = self._stages.setdefault(repr(_progress(goals)), len(self._stages))
            self._counts[stage, name] += 1
            self.steps.append(step := Step(stage, kind, name, self._counts[stage, name]))
            if self.hit or not (case := next((c for c in self._cases if c[0] == step), None)):
                return answer()
            self.hit = case
            return self._disturb(case[1], answer)


class _Handler(StreamRequestHandler):
    def handle(self):
        if self.server.report(self.rfile.readline().decode().strip()):
            self.wfile.write(b"\n")


def _progress(value):
    """Leave out what differs between two tries at the same work: texts, ids, runs and costs."""
    if isinstance(value, dict):
        return {k: bool(v) if k in ("runs", "cost") else _progress(v) for k, v in value.items()}
    if isinstance(value, list):
        return list(map(_progress, value))
    return bool(value) if isinstance(value, str) else value
