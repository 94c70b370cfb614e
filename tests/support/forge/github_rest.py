"""The REST routes of the GitHub face. Each is written as in GitHub's description."""

from support.forge import github_records as records
from support.forge.messages import Refusal, Reply, Routes, page_of
from support.forge.state import ME

routes = Routes()
REPO = "/repos/{owner}/{repo}"
PULL = REPO + "/pulls/{pull_number}"
BODY_LIMIT = 65_536


def error(status, message, **more):
    documentation = "https://docs.github.com/rest"
    body = {"message": message, "documentation_url": documentation, "status": str(status)}
    return Refusal(status, body | more)


def invalid(message):
    return error(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def unprocessable(message):
    return error(422, "Unprocessable Entity", errors=[message])


def found(table, number):
    if not number.isdecimal() or int(number) not in table:
        raise error(404, "Not Found")
    return table[int(number)]


def body_of(fields, refuse=invalid):
    if len(fields.get("body") or "") > BODY_LIMIT:
        raise refuse(f"Body is too long (maximum is {BODY_LIMIT} characters)")
    return fields.get("body") or ""


def in_order(request, items):
    state = request.query.get("state", "open")
    chosen = [
        item for item in items if state == "all" or (item.state == "open") == (state == "open")
    ]
    return sorted(
        chosen, key=lambda item: item.number, reverse=request.query.get("direction") != "asc"
    )


def comments_of(forge, request, on, kind):
    chosen = [records.comment(forge, on, each) for each in on.comments if each.kind == kind]
    return page_of(forge, request, chosen)


def comment_by_id(forge, kind, number):
    everything = (forge.issues | forge.pulls).values()
    return found(
        {c.id: (on, c) for on in everything for c in on.comments if c.kind == kind}, number
    )


def edited(forge, request, kind, number):
    on, comment = comment_by_id(forge, kind, number)
    forge.edit(comment, body_of(request.json, unprocessable if kind == "review" else invalid))
    return records.comment(forge, on, comment)


@routes("GET /user", "login")
def login(forge, request):
    return records.user(forge, ME)


@routes(f"GET {REPO}", "project")
def project(forge, request):
    me = forge.users[ME]
    permissions = {"admin": me.access == "admin", "push": me.can_write, "pull": True}
    return records.repository(forge) | {"permissions": permissions}


@routes(f"GET {REPO}/collaborators/{{username}}/permission", "access")
def access(forge, request, username):
    if not forge.users[ME].can_write:
        raise error(403, "Must have push access to view collaborator permission.")
    user = next((u for u in forge.users.values() if u.login.lower() == username.lower()), None)
    if user is None:
        raise error(404, f"{username} is not a user")
    role = user.access or "none"
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": permission, "role_name": role, "user": records.user(forge, user.login)}


@routes(f"GET {REPO}/issues", "issues")
def issues(forge, request):
    labels = set(request.query.get("labels", "").lower().split(",")) - {""}
    everything = in_order(request, (forge.issues | forge.pulls).values())
    chosen = [each for each in everything if labels <= {name.lower() for name in each.labels}]
    return page_of(forge, request, [records.issue(forge, each) for each in chosen])


@routes(f"GET {REPO}/issues/{{issue_number}}", "issue")
def issue(forge, request, issue_number):
    return records.issue(forge, found(forge.issues | forge.pulls, issue_number))


@routes(f"GET {REPO}/issues/{{issue_number}}/comments", "comments")
def issue_comments(forge, request, issue_number):
    return comments_of(
        forge, request, found(forge.issues | forge.pulls, issue_number), "conversation"
    )


@routes(f"GET {REPO}/pulls", "pulls")
def pulls(forge, request):
    listed = [records.listed_pull(forge, each) for each in in_order(request, forge.pulls.values())]
    # GitHub ignores a `head` that does not name the owner.
    if ":" in (head := request.query.get("head", "")):
        listed = [each for each in listed if each["head"]["label"] == head]
    if base := request.query.get("base"):
        listed = [each for each in listed if each["base"]["ref"] == base]
    return page_of(forge, request, listed)


@routes(f"POST {REPO}/pulls", "open_pull")
def open_pull(forge, request):
    fields = request.json
    branch, base = fields["head"].rpartition(":")[2], fields["base"]
    for name, value in (("head", branch), ("base", base)):
        if not forge.tip(value):
            raise error(422, "Validation Failed", errors=[{"field": name, "code": "invalid"}])
    for other in forge.pulls.values():
        if (other.branch, other.base, other.state, other.fork) == (branch, base, "open", None):
            raise invalid(f"A pull request already exists for {forge.path.split('/')[0]}:{branch}.")
    if not forge.repository.git("rev-list", f"refs/heads/{base}..refs/heads/{branch}"):
        raise invalid(f"No commits between {base} and {branch}")
    if not 0 < len(fields.get("title", "").strip()) <= 256:
        raise invalid("title is missing or too long (maximum is 256 characters)")
    options = {"author": ME, "base": base, "draft": fields.get("draft", False)}
    pull = forge.open_pull(branch, fields["title"], body_of(fields), **options)
    return Reply(records.pull(forge, pull), 201)


@routes(f"GET {PULL}", "pull")
def pull(forge, request, pull_number):
    return records.pull(forge, found(forge.pulls, pull_number))


@routes(f"GET {PULL}/commits", "commits")
def commits(forge, request, pull_number):
    pull = found(forge.pulls, pull_number)
    listed = [
        {
            "sha": id,
            "commit": {"author": {"name": name}, "message": message},
            "parents": [{"sha": parent} for parent in parents],
        }
        for id, parents, name, message in forge.repository.commits(pull.base_commit, pull.head)
    ]
    return page_of(forge, request, listed)


@routes(f"PATCH {PULL}", "set_body")
def update_pull(forge, request, pull_number):
    pull = found(forge.pulls, pull_number)
    body_of(request.json)
    for name, value in request.json.items():
        setattr(pull, name, value)
    return records.pull(forge, pull)


@routes(f"GET {PULL}/comments", "comments")
def inline_comments(forge, request, pull_number):
    return comments_of(forge, request, found(forge.pulls, pull_number), "inline")


@routes(f"GET {PULL}/reviews", "comments")
def reviews(forge, request, pull_number):
    return comments_of(forge, request, found(forge.pulls, pull_number), "review")


def place_in_diff(forge, pull, commit, fields, refuse):
    if not forge.repository.resolve(commit):
        raise refuse("The commitOID is not part of the pull request")
    lines = forge.repository.diff_lines(pull.base_commit, commit, fields["path"])
    if fields.get("line") not in lines or fields.get("side", "RIGHT") != "RIGHT":
        raise refuse("Line could not be resolved" if lines else "Path could not be resolved")
    return {"file": fields["path"], "line": fields["line"], "commit": commit, "author": ME}


@routes(f"POST {PULL}/reviews", "post_review")
def post_review(forge, request, pull_number):
    pull, fields = found(forge.pulls, pull_number), request.json
    commit = fields.get("commit_id", pull.head)
    if any((c.author, c.state) == (ME, "pending") for c in pull.comments):
        raise unprocessable("User can only have one pending review per pull request")
    inline = [
        (body_of(each, unprocessable), place_in_diff(forge, pull, commit, each, unprocessable))
        for each in fields.get("comments", ())
    ]
    states = {"APPROVE": "approved", "REQUEST_CHANGES": "changes_requested", "COMMENT": "commented"}
    state = states.get(fields.get("event"), "pending")
    review = forge.review(pull, body_of(fields, unprocessable), state, author=ME, commit=commit)
    for body, place in inline:
        forge.comment(pull, body, review=review, **place)
    return records.comment(forge, pull, review)


@routes(f"PUT {PULL}/reviews/{{review_id}}", "edit_review")
def edit_review(forge, request, pull_number, review_id):
    return edited(forge, request, "review", review_id)


@routes(f"POST {PULL}/comments", "post_inline")
def post_inline(forge, request, pull_number):
    pull, fields = found(forge.pulls, pull_number), request.json
    body, place = body_of(fields), place_in_diff(forge, pull, fields["commit_id"], fields, invalid)
    # GitHub wraps a lone comment in a review that has no text.
    review = forge.review(pull, author=ME, commit=place["commit"])
    return Reply(
        records.comment(forge, pull, forge.comment(pull, body, review=review, **place)), 201
    )


@routes(f"PATCH {REPO}/pulls/comments/{{comment_id}}", "edit_inline")
def edit_inline(forge, request, comment_id):
    return edited(forge, request, "inline", comment_id)


@routes(f"DELETE {REPO}/pulls/comments/{{comment_id}}", "delete_inline")
def delete_inline(forge, request, comment_id):
    pull, comment = comment_by_id(forge, "inline", comment_id)
    pull.comments.remove(comment)
    replies = [each for each in pull.comments if each.thread is comment]
    for reply in replies:
        reply.thread = None if reply is replies[0] else replies[0]
    return Reply(status=204)


def commit_of(forge, ref, status=422):
    if not (commit := forge.repository.resolve(ref)):
        raise error(status, f"No commit found for SHA: {ref}")
    return commit


def counted_page(forge, request, name, items, **more):
    reply = page_of(forge, request, items)
    reply.body = {"total_count": len(items), name: reply.body, **more}
    return reply


@routes(f"GET {REPO}/commits/{{ref}}/check-runs", "checks")
def check_runs(forge, request, ref):
    commit = commit_of(forge, ref)
    every_try = [check for check in forge.checks if check.commit == commit]
    checks = every_try if request.query.get("filter") == "all" else forge.latest_checks(commit)
    # A job without a name stands for a workflow that has started none.
    runs = [records.check_run(forge, c) for c in checks[::-1] if c.kind != "status" and c.name]
    return counted_page(forge, request, "check_runs", runs)


@routes(f"GET {REPO}/commits/{{ref}}/status", "checks")
def combined_status(forge, request, ref):
    commit = commit_of(forge, ref, 404)
    statuses = [records.status(c) for c in forge.latest_checks(commit) if c.kind == "status"]
    states = {status["state"] for status in statuses}
    unfailed = "success" if states == {"success"} else "pending"
    state = "failure" if states & {"failure", "error"} else unfailed
    more = {"state": state, "sha": commit}
    return counted_page(forge, request, "statuses", statuses, **more)


@routes(f"GET {REPO}/actions/runs", "checks")
def workflow_runs(forge, request):
    suites = {}
    for check in forge.latest_checks(request.query["head_sha"]):
        if check.kind == "job":
            suites.setdefault(check.suite, []).append(check)
    runs = [records.workflow_run(forge, jobs) for jobs in reversed(suites.values())]
    return counted_page(forge, request, "workflow_runs", runs)


@routes(f"GET {REPO}/check-runs/{{check_run_id}}", "log")
def check_run(forge, request, check_run_id):
    runs = {check.id: check for check in forge.checks if check.kind != "status"}
    return records.check_run(forge, found(runs, check_run_id))


@routes(f"GET {REPO}/actions/jobs/{{job_id}}/logs", "log")
def job_log(forge, request, job_id):
    logs = {c.id: c for c in forge.checks if c.kind == "job" and c.log is not None}
    location = f"https://files.{forge.host}/logs/{found(logs, job_id).id}"
    return Reply(status=302, headers={"Location": location})
