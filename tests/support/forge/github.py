"""The mock as a GitHub Enterprise Server, which differs from github.com in its addresses."""

import re
import time

from support.forge import github_graphql
from support.forge.github_descriptions import check_request, checked_reply
from support.forge.github_rest import error, routes
from support.forge.messages import Refusal, Reply
from support.forge.state import ME


class Face:
    program = "gh"
    host = "github.test"
    path = "acme/widgets"
    token = "dummy-github-login"
    issue_path = "/issues/{number}"
    pull_path = "/pull/{number}"
    head_ref = "refs/pull/{number}/head"
    closes_with_its_branch = True

    @property
    def env(self):
        return {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "DO_NOT_TRACK": "1"}

    def login_files(self, forge):
        """Return the files, under the home, that the program's own login would leave."""
        login = {"oauth_token": self.token}
        host = {**login, "user": ME, "users": {ME: login}, "git_protocol": "https"}
        return {
            ".config/gh/config.yml": {"version": "1"},
            ".config/gh/hosts.yml": {forge.host: host},
        }

    def attachment_url(self, forge, key, name):
        return f"https://{forge.host}/user-attachments/assets/{key}"

    def route(self, forge, request):
        """Set `request.name`, and return a function that carries the request out."""
        if request.host != forge.host:
            request.name = "download"
            return lambda: download(forge, request)
        if request.path.startswith("/user-attachments/"):
            request.name, act = "attachment", attachment
        elif request.line == "POST /api/graphql":
            request.name, act = github_graphql.name_of(request), github_graphql.answer
        else:
            found = routes.find(f"{request.method} {request.path.removeprefix('/api/v3')}")
            assert found, f"the mock has no route for {request.line}"
            request.name, act = found[1], lambda *both: rest(*both, found)

        def act_if_logged_in():
            if (request.headers["Authorization"] or "").split()[1:] != [self.token]:
                raise error(401, "Bad credentials")
            return act(forge, request)

        return act_if_logged_in

    def refusal(self, fault, request):
        """Word one of `faults.REFUSALS`."""
        status, message = {
            "no_login": (401, "Bad credentials"),
            "forbidden": (403, "Resource not accessible by personal access token"),
            "not_found": (404, "Not Found"),
            "rate_limit": (403, "API rate limit exceeded for user ID 1000."),
            "secondary_rate_limit": (403, "You have exceeded a secondary rate limit."),
        }[fault.kind]
        reply = error(status, message).reply
        checked_reply("GET /user", status, reply.body)  # these are alike for every operation
        if fault.kind == "secondary_rate_limit":
            reply.headers = {"Retry-After": str(fault.seconds)}
        if fault.kind == "rate_limit":
            reset = str(int(time.time()) + fault.seconds)
            reply.headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}
            if request.path == "/api/graphql":
                reply.status = 200
                reply.body = {"errors": [{"type": "RATE_LIMITED", "message": message}]}
        return reply


def rest(forge, request, found):
    line, _, function, parts = found
    check_request(line, request)
    try:
        if (
            "owner" in parts
            and f"{parts.pop('owner')}/{parts.pop('repo')}".lower() != forge.path.lower()
        ):
            raise error(404, "Not Found")
        reply = function(forge, request, **parts)
    except Refusal as refusal:
        reply = refusal.reply
    reply = reply if isinstance(reply, Reply) else Reply(reply)
    reply.body = checked_reply(line, reply.status, reply.body)
    return reply


def attachment(forge, request):
    key = request.path.rpartition("/")[2].replace("-", "")
    if key not in forge.attachments:
        return Reply(b"Not Found", 404)
    return Reply(status=302, headers={"Location": f"https://files.{forge.host}/attachments/{key}"})


def download(forge, request):
    """Serve a log or an upload from the other host that GitHub sends a client to."""
    kind, key = re.fullmatch(r"/(logs|attachments)/(\w+)", request.path).groups()
    if kind == "logs":
        log = next(check.log for check in forge.checks if check.id == int(key))
        lines = (log.encode() if isinstance(log, str) else log).splitlines(keepends=True)
        stamped = b"".join(b"2026-01-01T00:00:00.0000000Z " + line for line in lines)
        return Reply(b"\xef\xbb\xbf" + stamped, headers={"Content-Type": "text/plain"})
    return Reply(forge.attachments[key][1], headers={"Content-Type": "application/octet-stream"})
