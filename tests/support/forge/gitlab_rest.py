"""The routes of the GitLab face. They have the names of GitHub's, so a test can ask for either."""

import re

from support.forge import gitlab_ci as ci
from support.forge import gitlab_records as records
from support.forge.messages import Refusal, Reply, Routes, page_of
from support.forge.state import ME

routes = Routes()
PROJECT = "/projects/{project}"
PULL = PROJECT + "/merge_requests/{number}"
TEXT_LIMIT = 1_000_000
FENCED = re.compile(r"(?ms)^(`{3,}|~{3,}).*?^\1[`~]*[ \t]*$")
QUICK_ACTION = re.compile(
    r"(?mi)^/(?:approve|assign|close|label|merge|ready|rebase|reopen|title)\b"
)


def error(status, message):
    return Refusal(status, {"message": message})


def found(table, number):
    if not number.isdecimal() or int(number) not in table:
        raise error(404, "404 Not found")
    return table[int(number)]


def page(forge, request, items):
    reply = page_of(forge, request, items, usual=20)
    number = int(request.query.get("page", 1))
    reply.headers |= {"X-Page": number, "X-Next-Page": number + 1 if reply.headers else ""}
    return reply


def text_of(request, name):
    text = request.json.get(name) or ""
    assert not QUICK_ACTION.search(FENCED.sub("", text)), f"GitLab would obey a line of {text!r}"
    if len(text) > TEXT_LIMIT:
        raise error(400, {name: [f"is too long (maximum is {TEXT_LIMIT} characters)"]})
    return text.replace("\r", "").rstrip()


def in_order(request, items):
    state = request.query.get("state", "all")
    chosen = [
        each for each in items if state in ("all", records.STATES.get(each.state, each.state))
    ]
    return sorted(chosen, key=lambda each: each.number, reverse=request.query.get("sort") != "asc")


def commit_of(forge, sha):
    if not (commit := forge.repository.resolve(sha)):
        raise error(404, "404 Commit Not Found")
    return commit


@routes("GET /user", "login")
def login(forge, request):
    return records.user(forge, ME) | {"bot": forge.users[ME].is_bot}


@routes("GET /users/{number}", "account")
def account(forge, request, number):
    user = found({user.id: user for user in forge.users.values()}, number)
    return records.user(forge, user.login) | {"bot": user.is_bot}


@routes(f"GET {PROJECT}", "project")
def project(forge, request):
    names = {"path_with_namespace": forge.path, "web_url": forge.url}
    return {"id": records.PROJECT_ID, "default_branch": forge.default_branch, **names}


@routes(f"GET {PROJECT}/members/all", "access")
def members(forge, request):
    listed = [
        records.user(forge, user.login) | {"access_level": records.ROLES[user.access]}
        for user in forge.users.values()
        if user.access and request.query.get("query", "").lower() in user.login.lower()
    ]
    return page(forge, request, listed)


@routes(f"GET {PROJECT}/issues", "issues")
def issues(forge, request):
    wanted = request.query.get("labels", "")
    special = {"none": lambda labels: not labels, "any": bool}
    fits = special.get(wanted.lower(), (set(wanted.split(",")) - {""}).issubset)
    chosen = [each for each in in_order(request, forge.issues.values()) if fits(each.labels)]
    return page(forge, request, [records.issue(forge, each) for each in chosen])


@routes(f"GET {PROJECT}/issues/{{number}}", "issue")
def issue(forge, request, number):
    return records.issue(forge, found(forge.issues, number))


@routes(f"GET {PROJECT}/issues/{{number}}/discussions", "comments")
def issue_discussions(forge, request, number):
    return page(forge, request, records.discussions(forge, found(forge.issues, number)))


@routes(f"GET {PROJECT}/uploads/{{secret}}/{{name}}", "attachment")
def upload(forge, request, secret, name):
    known, content = forge.attachments.get(secret, (None, b""))
    if known != name:
        raise error(404, "404 Not found")
    return Reply(content, headers={"Content-Type": "application/octet-stream"})


@routes(f"GET {PROJECT}/merge_requests", "pulls")
def pulls(forge, request):
    branch = request.query.get("source_branch")
    chosen = [
        each for each in in_order(request, forge.pulls.values()) if branch in (None, each.branch)
    ]
    return page(forge, request, [records.listed_pull(forge, each) for each in chosen])


@routes(f"GET {PULL}/commits", "commits")
def commits(forge, request, number):
    pull = found(forge.pulls, number)
    listed = [
        {"id": id, "parent_ids": parents, "author_name": name, "message": message}
        for id, parents, name, message in forge.repository.commits(pull.base_commit, pull.head)
    ]
    return page(forge, request, listed[::-1])


@routes(f"POST {PROJECT}/merge_requests", "open_pull")
def open_pull(forge, request):
    branch, base, title = (
        request.json[name] for name in ("source_branch", "target_branch", "title")
    )
    if not forge.users[ME].can_write:
        raise error(403, "403 Forbidden")
    for name, value in (("source_branch", branch), ("target_branch", base)):
        if not forge.tip(value):
            raise error(400, {name: ["does not exist"]})
    if len(title) > 255:
        raise error(400, {"title": ["is too long (maximum is 255 characters)"]})
    for other in forge.pulls.values():
        if (other.branch, other.base, other.state, other.fork) == (branch, base, "open", None):
            said = (
                f"Another open merge request already exists for this source branch: !{other.number}"
            )
            raise error(409, [said])
    plain = title.removeprefix("Draft: ")
    options = {"author": ME, "base": base, "draft": plain != title}
    pull = forge.open_pull(branch, plain, text_of(request, "description"), **options)
    unready = {"diff_refs": None, "merge_status": "checking", "detailed_merge_status": "preparing"}
    return Reply(records.listed_pull(forge, pull) | unready | {"has_conflicts": False}, 201)


@routes(f"GET {PULL}", "pull")
def pull(forge, request, number):
    return records.pull(forge, found(forge.pulls, number))


@routes(f"PUT {PULL}", "set_body")
def update_pull(forge, request, number):
    assert set(request.json) == {"description"}
    found(forge.pulls, number).body = text_of(request, "description")
    return pull(forge, request, number)


@routes(f"GET {PULL}/discussions", "comments")
def pull_discussions(forge, request, number):
    return page(forge, request, records.discussions(forge, found(forge.pulls, number)))


@routes(f"GET {PULL}/versions", "versions")
def versions(forge, request, number):
    """Play each commit of the branch as one push."""
    pull = found(forge.pulls, number)
    heads = forge.repository.git("rev-list", f"{pull.base_commit}..{pull.head}").split()
    refs = [records.diff_refs(forge, pull, head) for head in heads]
    listed = [{name.replace("_", "_commit_"): sha for name, sha in one.items()} for one in refs]
    return page(forge, request, listed)


@routes(f"POST {PULL}/notes", "post_review")
def post_note(forge, request, number):
    pull = found(forge.pulls, number)
    comment = forge.review(pull, text_of(request, "body"), author=ME)
    return Reply(records.note(forge, pull, comment), 201)


@routes(f"POST {PULL}/discussions", "post_inline")
def post_thread(forge, request, number):
    pull, place = found(forge.pulls, number), request.json["position"]
    head, file, line = place["head_sha"], place["new_path"], place["new_line"]
    assert (
        place.items() >= (records.diff_refs(forge, pull, head) | {"position_type": "text"}).items()
    )
    lines = forge.repository.diff_lines(pull.base_commit, head, file)
    renamed = forge.repository.git(
        "diff", "-M", "-z", "--name-status", "--diff-filter=R", place["base_sha"], head
    )
    words = renamed.split("\0")
    old_file = dict(zip(words[2::3], words[1::3], strict=False)).get(file, file)
    if (lines.get(line, "absent"), old_file) != (place.get("old_line"), place["old_path"]):
        raise error(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
    fields = {"file": file, "line": line, "commit": head, "extra": {"position": place}}
    comment = forge.comment(pull, text_of(request, "body"), author=ME, **fields)
    return Reply(records.discussion([records.note(forge, pull, comment)]), 201)


def own_note(pull, note):
    comment = found({comment.id: comment for comment in pull.comments}, note)
    if comment.author != ME:
        raise error(403, "403 Forbidden")
    return comment


@routes(f"PUT {PULL}/notes/{{note}}", "edit_review")
def edit_note(forge, request, number, note):
    pull = found(forge.pulls, number)
    forge.edit(comment := own_note(pull, note), text_of(request, "body"))
    return records.note(forge, pull, comment)


@routes(f"DELETE {PULL}/notes/{{note}}", "delete_inline")
def delete_note(forge, request, number, note):
    pull = found(forge.pulls, number)
    pull.comments.remove(comment := own_note(pull, note))
    replies = [each for each in pull.comments if each.thread is comment]
    for reply in replies:
        reply.thread = None if reply is replies[0] else replies[0]
    return Reply(status=204)


def parents(forge):
    return [each for each in ci.pipelines(forge).values() if each.source != "parent_pipeline"][::-1]


@routes(f"GET {PROJECT}/pipelines", "checks")
def pipelines(forge, request):
    chosen = [each for each in parents(forge) if each.commit == request.query["sha"]]
    return page(forge, request, [ci.listed(forge, each) for each in chosen])


@routes(f"GET {PULL}/pipelines", "checks")
def pull_pipelines(forge, request, number):
    head, own = found(forge.pulls, number).head, f"refs/merge-requests/{number}/"
    chosen = [each for each in parents(forge) if each.commit == head or each.ref.startswith(own)]
    return page(forge, request, [ci.brief(each) for each in chosen])


@routes(f"GET {PROJECT}/pipelines/{{number}}", "checks")
def pipeline(forge, request, number):
    one = found(ci.pipelines(forge), number)
    return ci.listed(forge, one) | {"yaml_errors": one.yaml_errors}


@routes(f"GET {PROJECT}/pipelines/{{number}}/jobs", "checks")
def jobs(forge, request, number):
    checks = found(ci.pipelines(forge), number).checks.values()
    return page(
        forge, request, [ci.job(forge, each) for each in checks if each.kind == "job"][::-1]
    )


@routes(f"GET {PROJECT}/pipelines/{{number}}/bridges", "checks")
def triggers(forge, request, number):
    listed = [
        ci.trigger(name, child) | {"downstream_pipeline": ci.listed(forge, child)}
        for name, child in found(ci.pipelines(forge), number).children.items()
    ]
    return page(forge, request, listed)


@routes(f"GET {PROJECT}/repository/commits/{{sha}}", "checks")
def commit(forge, request, sha):
    sha = commit_of(forge, sha)
    return {"id": sha, "parent_ids": forge.repository.git("rev-parse", f"{sha}^@").split()}


@routes(f"GET {PROJECT}/repository/commits/{{sha}}/statuses", "checks")
def statuses(forge, request, sha):
    sha, listed = commit_of(forge, sha), []
    for each in ci.pipelines(forge).values():
        if each.commit == sha:
            listed += [ci.commit_status(forge, check) for check in each.checks.values()]
            listed += [ci.trigger(name, child) for name, child in each.children.items()]
    return page(forge, request, listed)


@routes(f"GET {PROJECT}/jobs/{{number}}/trace", "log")
def trace(forge, request, number):
    logs = {c.id: c for c in forge.checks if c.kind == "job" and c.log is not None}
    return Reply(ci.trace(found(logs, number)), headers={"Content-Type": "text/plain"})
