"""The mock forge: a project, served through one face, with faults and a log of requests."""

import json
import re
import traceback
from importlib import import_module

from support.box import write
from support.forge.faults import AFTER_ACTING, BEFORE_ACTING, REFUSALS, Fault
from support.forge.installed import installed
from support.forge.messages import GIT_ROUTES, Refusal, Reply, selector
from support.forge.server import Server, serve_git
from support.forge.state import Project, locked


class MockForge(Project):
    def __init__(self, folder, kind="github", *, host=None, path=None, default_branch="main"):
        face = import_module(f"support.forge.{kind}").Face()
        super().__init__(folder, face, host or face.host, path or face.path, default_branch)
        assert self.host.endswith(".test"), "a request that misses the mock must reach nobody"
        self.kind = kind
        self.remote_url = f"{self.url}.git"
        self.token = face.token
        self.page_size = 100  # the most that any list gives at once
        self.requests, self.faults = [], []
        # Gets each request. `answer()` carries it out, and `answer(kind)` plays that fault for it.
        self.intercept = lambda request, answer: answer()
        self.problems = []  # what the mock lacks, or a published description does not allow
        self.server = Server(folder, [self.host, f"files.{self.host}"], self._answer)
        self.env = self.server.env | face.env

    def connect(self, box, remote="origin"):
        """Log the box in, and make the forge its repository's remote, with its commit pushed."""
        self.box = box
        box.env |= self.env
        program = box.bin / self.face.program
        if not program.exists():
            program.symlink_to(installed(f"bin/{self.face.program}"))
        self.log_in()
        branch = self.default_branch
        self.repository.git("fetch", "-q", box.repo, f"HEAD:refs/heads/{branch}")
        self._tips = {branch: self.tip(branch)}
        box.git("remote", "add", remote, self.remote_url)
        box.git("update-ref", f"refs/remotes/{remote}/{branch}", "HEAD")
        box.git("symbolic-ref", f"refs/remotes/{remote}/HEAD", f"refs/remotes/{remote}/{branch}")
        box.git("branch", "-q", "--set-upstream-to", f"{remote}/{branch}")
        return self

    def log_in(self):
        for name, content in self.face.login_files(self).items():
            write(self.box.root / "user", {name: content})
            (self.box.root / "user" / name).chmod(0o600)

    def log_out(self):
        for name in self.face.login_files(self):
            (self.box.root / "user" / name).unlink()

    @locked
    def fault(self, kind, on=None, *, times=1, skip=0, seconds=60):
        """Play a fault for `times` requests (None: all) that match `on`, after `skip` of them.

        `on` is as for `messages.selector`. Without it, every request but git's matches.
        """
        assert kind in BEFORE_ACTING + AFTER_ACTING
        self.faults.append(Fault(kind, on, times, skip, seconds))
        return self.faults[-1]

    def asked(self, on):
        return list(filter(selector(on), self.requests))

    def stop(self):
        for fault in self.faults:
            fault.drop()
        self.server.close()
        self.check_problems()

    def check_problems(self):
        problems, self.problems = self.problems, []
        problems += [f"a request for another host: {host}" for host in self.server.refused_hosts]
        assert not problems, "\n".join(problems)

    def _answer(self, request):
        try:
            with self.lock:
                act = self._route(request)
                self.requests.append(request)
                fault = next((fault for fault in self.faults if fault.takes(request)), None)

            def answer(kind=None):
                played = Fault(kind, None, 1, 0, seconds=60) if kind else fault
                return self._play(played, request, act) if played else self._act(act)

            return self.intercept(request, answer)
        except Exception:
            self.problems.append(f"{request.line}\n{traceback.format_exc()}")
            return Reply({"message": f"The mock failed: {traceback.format_exc(-1)}"}, 500)

    def _route(self, request):
        """Name the request, and return the function that carries it out."""
        pattern = rf"(?i)/{re.escape(self.path)}(?:\.git)?/({'|'.join(GIT_ROUTES)})"
        if not (match := re.fullmatch(pattern, request.path)):
            return self.face.route(self, request)
        request.name = GIT_ROUTES[match[1]]

        def act():
            reply = serve_git(self.repository, request, f"/{match[1]}")
            if request.name == "push":
                self.refresh()
            return reply

        return act

    @locked
    def _act(self, act):
        try:
            return act()
        except Refusal as refusal:
            return refusal.reply

    def _play(self, fault, request, act):
        if fault.kind in REFUSALS:
            return self.face.refusal(fault, request)
        if fault.kind == "hold":
            return self._act(act) if fault.hold() else None
        reply = self._act(act) if fault.kind in AFTER_ACTING else None
        match fault.kind.removeprefix("act_then_"):
            case "hold":
                return reply if fault.hold() else None
            case "error" | "server_error":
                return Reply(
                    b"<html><h1>Bad Gateway</h1></html>", 502, {"Content-Type": "text/html"}
                )
            case "html":
                return Reply(b"<html><h1>Sign in</h1></html>", 200, {"Content-Type": "text/html"})
            case "empty":
                return Reply(b"", 200, {"Content-Type": "application/json"})
            case "cut_short":
                body = (
                    reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                )
                headers = {"Content-Length": len(body)}
                return Reply(body[: len(body) // 2], reply.status, reply.headers | headers)
        return None
