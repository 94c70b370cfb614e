"""The project's records in the form of GitHub's REST API."""

from support.forge.state import Pull

CONCLUSIONS = {"pending": None, "passed": "success", "failed": "failure", "allowed": "neutral"}
STATUSES = {"pending": "pending", "passed": "success", "failed": "failure"}


def user(forge, login):
    if login is None:
        return {"login": "ghost", "id": 10137, "type": "User"}
    account = forge.users[login]
    return {"login": login, "id": account.id, "type": "Bot" if account.is_bot else "User"}


def association(forge, login):
    # GitHub says the same of someone who may only read.
    return "COLLABORATOR" if login and forge.users[login].access else "NONE"


def written(forge, record):
    return {
        "id": record.id,
        "node_id": f"N_{record.id}",
        "user": user(forge, record.author),
        "author_association": association(forge, record.author),
    }


def repository(forge, fork=None):
    owner, name = forge.path.split("/")
    return {
        "id": 2 if fork else 1,
        "name": name,
        "full_name": f"{fork or owner}/{name}",
        "owner": {"login": fork or owner},
        "fork": bool(fork),
        "html_url": f"https://{forge.host}/{fork or owner}/{name}",
        "default_branch": forge.default_branch,
    }


def issue_or_pull(forge, record):
    return written(forge, record) | {
        "number": record.number,
        "html_url": record.url,
        "title": record.title,
        "body": record.body or None,
        "state": "open" if record.state == "open" else "closed",
        "labels": [{"name": name} for name in record.labels],
        "created_at": record.created,
        "updated_at": record.created,
    }


def issue(forge, record):
    marks = {"pull_request": {"html_url": record.url}} if isinstance(record, Pull) else {}
    count = sum(comment.kind == "conversation" for comment in record.comments)
    return issue_or_pull(forge, record) | marks | {"comments": count}


def listed_pull(forge, pull):
    def end(branch, commit, fork=None):
        repo = repository(forge, fork)
        owner = repo["owner"]
        label = f"{owner['login']}:{branch}"
        return {"ref": branch, "sha": commit, "repo": repo, "user": owner, "label": label}

    return issue_or_pull(forge, pull) | {
        "draft": pull.draft,
        "head": end(pull.branch, pull.head, pull.fork),
        "base": end(pull.base, pull.base_commit),
        "merged_at": pull.created if pull.state == "merged" else None,
        # Before a merge this names a trial merge, which the base never gets.
        "merge_commit_sha": pull.merge_commit or "f" * 40,
    }


def mergeable(forge, pull):
    if pull.state != "open" or pull.lagging:
        return None
    return not forge.repository.conflicts(f"refs/heads/{pull.base}", pull.head)


def pull(forge, record):
    clean = mergeable(forge, record)
    return listed_pull(forge, record) | {
        "merged": record.state == "merged",
        "mergeable": clean,
        "mergeable_state": {None: "unknown", True: "clean", False: "dirty"}[clean],
    }


def comment_url(on, record):
    anchors = {
        "conversation": "issuecomment-",
        "inline": "discussion_r",
        "review": "pullrequestreview-",
    }
    return f"{on.url}#{anchors[record.kind]}{record.id}"


def review_state(record):
    is_dismissed = record.hidden and record.state in ("approved", "changes_requested")
    return "DISMISSED" if is_dismissed else record.state.upper()


def comment(forge, on, record):
    common = written(forge, record) | {"body": record.body, "html_url": comment_url(on, record)}
    if record.kind == "review":
        when = {} if record.state == "pending" else {"submitted_at": record.created}
        return common | when | {"state": review_state(record), "commit_id": record.commit}
    common |= {"created_at": record.created, "updated_at": record.edited or record.created}
    if record.kind == "conversation":
        return common
    return common | {
        "path": record.file,
        "commit_id": record.commit,
        "original_commit_id": record.commit,
        "pull_request_review_id": record.review and record.review.id,
        **({"line": record.line, "original_line": record.line} if record.line else {}),
        **({"in_reply_to_id": record.thread.id} if record.thread else {}),
    }


def run_id(forge, check):
    """Return the id of the workflow's run on that commit, and of its check suite."""
    return next(each.id for each in forge.checks if each.suite == check.suite) + 10**10


def workflow_run(forge, jobs):
    states = {job.state for job in jobs}
    order = ("pending", "failed", "timed_out", "cancelled", "passed", "skipped")
    state = next((state for state in order if state in states), "passed")
    first, id = jobs[0], run_id(forge, jobs[0])
    return {
        "id": id,
        "check_suite_id": id,
        "name": first.workflow,
        "path": f".github/workflows/{first.workflow}.yml",
        "event": first.event,
        "head_sha": first.commit,
        "status": "in_progress" if state == "pending" else "completed",
        "conclusion": CONCLUSIONS.get(state, state),
        "html_url": f"{forge.url}/actions/runs/{id}",
    }


def check_url(forge, check):
    if check.kind == "job":
        return f"{forge.url}/actions/runs/{run_id(forge, check)}/job/{check.id}"
    return f"{forge.url}/runs/{check.id}"


def app(check):
    if check.kind == "job":
        return {"id": 15368, "slug": "github-actions", "name": "GitHub Actions"}
    return {"id": 7, "slug": "other-ci", "name": "Other CI"}


def check_run(forge, check):
    return {
        "id": check.id,
        "name": check.name,
        "head_sha": check.commit,
        "status": "in_progress" if check.state == "pending" else "completed",
        "conclusion": CONCLUSIONS.get(check.state, check.state),
        "started_at": check.created,
        "html_url": check_url(forge, check),
        "details_url": check_url(forge, check),
        "output": {
            "summary": check.summary or None,
            "text": check.log if check.kind == "app" else None,
        },
        "check_suite": {"id": run_id(forge, check)},
        "app": app(check),
    }


def status(check):
    return {
        "id": check.id,
        "context": check.name,
        "state": STATUSES.get(check.state, "error"),
        "description": check.summary or None,
        "target_url": f"https://ci.example/{check.id}",
        "created_at": check.created,
        "updated_at": check.created,
    }
