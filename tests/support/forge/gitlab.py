"""The mock as a self-managed GitLab. docs/internals/mock-gitlab.md has the sources."""

import time

from support.forge.gitlab_records import PROJECT_ID
from support.forge.gitlab_rest import error, routes
from support.forge.messages import Reply
from support.forge.state import ME


class Face:
    program = "glab"
    host = "gitlab.test"
    path = "acme/tools/widgets"
    token = "dummy-gitlab-login"
    issue_path = "/-/issues/{number}"
    pull_path = "/-/merge_requests/{number}"
    head_ref = "refs/merge-requests/{number}/head"
    closes_with_its_branch = True

    @property
    def env(self):
        return {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}

    def login_files(self, forge):
        host = {"token": self.token, "user": ME, "api_protocol": "https", "git_protocol": "https"}
        config = {"check_update": False, "telemetry": False, "hosts": {forge.host: host}}
        return {".config/glab-cli/config.yml": config}

    def attachment_url(self, forge, key, name):
        return f"/uploads/{key.hex}/{name}"

    def route(self, forge, request):
        if request.line == "POST /oauth/token":  # no browser login can be renewed here
            request.name = "renew"
            return lambda: Reply({"error": "invalid_grant", "error_description": "Revoked."}, 400)
        found = routes.find(f"{request.method} {request.path.removeprefix('/api/v4')}")
        assert found, f"the mock has no route for {request.line}"
        _, request.name, function, parts = found
        if request.name == "edit_review" and is_inline(forge, parts["note"]):
            request.name = "edit_inline"

        def act():
            bearer = (request.headers["Authorization"] or "").removeprefix("Bearer ")
            if (request.headers["Private-Token"] or bearer) != self.token:
                raise error(401, "401 Unauthorized")
            project = parts.pop("project", forge.path).lower()
            if project not in (forge.path.lower(), str(PROJECT_ID)):
                raise error(404, "404 Project Not Found")
            assert not request.body or request.headers["Content-Type"] == "application/json"
            reply = function(forge, request, **parts)
            return reply if isinstance(reply, Reply) else Reply(reply)

        return act

    def refusal(self, fault, request):
        wait = {"Retry-After": fault.seconds}
        match fault.kind:
            case "rate_limit":
                reset = int(time.time()) + fault.seconds
                headers = {"RateLimit-Remaining": 0, "RateLimit-Reset": reset, **wait}
                return Reply(b"Retry later\n", 429, {"Content-Type": "text/plain", **headers})
            case "secondary_rate_limit":
                said = "This endpoint has been requested too many times. Try again later."
                return Reply({"message": {"error": said}}, 429, wait)
            case "no_login":
                return error(401, "401 Unauthorized").reply
            case "forbidden":
                return error(403, "403 Forbidden").reply
        return error(404, "404 Not found").reply


def is_inline(forge, note):
    comments = (comment for pull in forge.pulls.values() for comment in pull.comments)
    return any(str(comment.id) == note and comment.file for comment in comments)


def merged_result(forge, pull, name="test", state="failed", **fields):
    """Add a job that ran on a merge of the head into the target, and not on the head itself."""
    ref, git = f"refs/merge-requests/{pull.number}/merge", forge.repository.git
    parents = [forge.tip(pull.base), pull.head]
    merge = forge.repository.resolve(ref)
    if not merge or git("rev-parse", f"{merge}^@").split() != parents:
        tree = git("merge-tree", "--write-tree", *parents)
        merge = git("commit-tree", tree, "-p", parents[0], "-p", parents[1], "-m", "Merge")
        git("update-ref", ref, merge)
    return forge.check(merge, name, state, extra={"ref": ref}, **fields)
