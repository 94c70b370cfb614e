"""The mock's records as GitLab's REST API words them."""

from datetime import UTC, datetime
from hashlib import sha1

from support.forge.state import Pull, User

PROJECT_ID = 42
START = datetime(2026, 1, 1, tzinfo=UTC)
GHOST = User(1, "ghost", None)
ROLES = {"admin": 50, "maintain": 40, "write": 30, "triage": 20, "read": 10}
STATES = {"open": "opened"}


def time(stamp):
    """Stretch the mock's seconds to minutes, since no person does two things in one second."""
    moment = START + (datetime.fromisoformat(stamp) - START) * 60
    return moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def account(forge, login):
    if login and login not in forge.users:
        forge.user(login)
    return forge.users[login] if login else GHOST


def user(forge, login):
    known = account(forge, login)
    names = {"id": known.id, "username": known.login, "name": known.login.title()}
    address = f"https://{forge.host}/{known.login}"
    return {**names, "state": "active", "avatar_url": None, "web_url": address}


def issue(forge, one):
    return {
        "id": one.id,
        "iid": one.number,
        "project_id": PROJECT_ID,
        "title": one.title,
        "description": one.body,
        "state": STATES.get(one.state, one.state),
        "created_at": time(one.created),
        "labels": one.labels,
        **({} if isinstance(one, Pull) else {"confidential": one.confidential}),
        "author": user(forge, one.author),
        "web_url": one.url,
    }


def listed_pull(forge, pull):
    is_open = pull.state == "open"
    conflicts = is_open and forge.repository.conflicts(forge.tip(pull.base), pull.head)
    detail = "conflict" if conflicts else "mergeable"
    # Each way to merge but the first is played as a fast-forward, which makes no merge commit.
    made = {pull.merge_method: pull.merge_commit}
    return issue(forge, pull) | {
        "title": f"Draft: {pull.title}" if pull.draft else pull.title,
        "draft": pull.draft,
        "source_branch": pull.branch,
        "target_branch": pull.base,
        "source_project_id": account(forge, pull.fork).id if pull.fork else PROJECT_ID,
        "target_project_id": PROJECT_ID,
        "sha": made.get("rebase", pull.head),
        "merge_commit_sha": made.get("merge"),
        "squash_commit_sha": made.get("squash"),
        "merge_status": "cannot_be_merged" if conflicts else "can_be_merged",
        "detailed_merge_status": "not_open"
        if not is_open
        else "draft_status"
        if pull.draft
        else detail,
        "has_conflicts": conflicts,
    }


def diff_refs(forge, pull, head=None):
    head = head or pull.head
    base = forge.repository.git("merge-base", pull.base_commit, head)
    return {"base_sha": base, "start_sha": pull.base_commit, "head_sha": head}


def pull(forge, one):
    return listed_pull(forge, one) | {"diff_refs": diff_refs(forge, one)}


def note(forge, on, comment):
    first = comment.thread or comment
    is_thread = bool(first.file) or any(each.thread is first for each in on.comments)
    record = {
        "id": comment.id,
        "type": "DiffNote" if first.file else "DiscussionNote" if is_thread else None,
        "body": comment.body,
        "author": user(forge, comment.author),
        "created_at": time(comment.created),
        "updated_at": time(comment.edited or comment.created),
        "system": False,
        "noteable_id": on.id,
        "noteable_type": "MergeRequest" if isinstance(on, Pull) else "Issue",
        "project_id": PROJECT_ID,
        "resolvable": is_thread or first.resolved,
        "internal": comment.hidden,
        "confidential": comment.hidden,
    }
    if record["resolvable"]:
        record["resolved"] = first.resolved
    if first.file:
        place = {"position_type": "text", "old_path": first.file, "new_path": first.file}
        place |= {"old_line": None, "new_line": first.line, "head_sha": first.commit}
        record["position"] = first.extra.get("position", place)
    return record


def discussion(notes):
    key = sha1(str(notes[0]["id"]).encode()).hexdigest()
    return {"id": key, "individual_note": notes[0]["type"] is None, "notes": notes}


def system_note(forge, on, cause, body):
    """GitLab tells of what happened in notes of its own, under the name of whoever did it."""
    return {
        "id": cause.id + 10**10,
        "type": None,
        "body": body,
        "author": user(forge, cause.author),
        "created_at": time(cause.created),
        "system": True,
        "noteable_id": on.id,
        "resolvable": False,
    }


def discussions(forge, on):
    threads = [[system_note(forge, on, on, "changed the description")]]
    verdicts = {"approved": "approved this merge request", "changes_requested": "requested changes"}
    for first in on.comments:
        if first.thread or (first.review or first).state == "pending":  # only its author sees that
            continue
        if first.body or first.kind != "review":
            replies = [each for each in on.comments if each.thread is first]
            threads.append([note(forge, on, each) for each in (first, *replies)])
        if first.state in verdicts:
            threads.append([system_note(forge, on, first, verdicts[first.state])])
    return [discussion(notes) for notes in threads]
