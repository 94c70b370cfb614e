"""Leave a review on GitLab: one note, and a thread on the diff for each inline comment."""

from agister.delivery.forge.gitlab_api import Api
from agister.delivery.forge.gitlab_records import Discussion, Note, Version
from agister.delivery.forge.interface import ForgeUnavailable
from agister.delivery.forge.model import InlineComment, PullRequest
from agister.delivery.forge.program import request
from agister.delivery.forge.review_marks import mark_of, marked

_GONE = "A later review no longer found this."


def put_review(
    api: Api, login: str, pull: PullRequest, key: str, body: str, inline: list[InlineComment]
) -> str:
    """Each note carries its keys, so a call that broke off is finished by the next."""
    path = f"{api.root}/merge_requests/{pull.number}"
    what = f"post the review of merge request {pull.number}"
    left = _left_before(api.get_all(f"{path}/discussions", list[Discussion], what), login, key)
    findings = {comment.key: comment for comment in inline}
    diff = _diff_of(api, path, pull.head, what) if findings.keys() - left.keys() else {}

    def rewrite(thread: Discussion, text: str) -> Note:
        note = thread.notes[0]
        if note.body != text:
            api.send("PUT", f"{path}/notes/{note.id}", {"body": text}, Note, what)
        return note

    if thread := left.pop(None, None):
        summary = rewrite(thread, marked(body, key))
    else:
        summary = api.send("POST", f"{path}/notes", {"body": marked(body, key)}, Note, what)
    for finding, comment in findings.items():
        text = marked(comment.body, key, finding)
        if thread := left.pop(finding, None):
            rewrite(thread, text)
        else:
            fields = {"body": text, "position": {**diff, **_place(comment)}}
            api.send("POST", f"{path}/discussions", fields, Discussion, what)
    for gone, thread in left.items():
        if any(not note.system for note in thread.notes[1:]):  # people's replies stay
            rewrite(thread, marked(_GONE, key, gone))
        else:
            request(api.project, "DELETE", f"{path}/notes/{thread.notes[0].id}", what=what)
    return f"{pull.url}#note_{summary.id}"


def _left_before(threads: list[Discussion], login: str, key: str) -> dict[str | None, Discussion]:
    """Return the review's threads by finding, and its summary under None."""
    left: dict[str | None, Discussion] = {}
    for thread in threads:
        for note in thread.notes[:1]:
            mark = mark_of(note.body)
            if mark and mark[0] == key and note.author and note.author.username == login:
                left.setdefault(mark[1], thread)
    return left


def _diff_of(api: Api, path: str, head: str, what: str) -> dict[str, str | None]:
    for version in api.get_all(f"{path}/versions", list[Version], what):
        if version.head_commit_sha == head:
            return {
                "head_sha": head,
                "base_sha": version.base_commit_sha,
                "start_sha": version.start_commit_sha,
            }
    cause = f"could not {what}: GitLab has no diff of {head[:12]} yet"
    raise ForgeUnavailable(cause, "try again later")


def _place(comment: InlineComment) -> dict[str, str | int]:
    """GitLab wants both numbers for an unchanged line, and only the new one for an added line."""
    return {
        "position_type": "text",
        "new_path": comment.file,
        "old_path": comment.old_file or comment.file,
        "new_line": comment.line,
        **({} if comment.old_line is None else {"old_line": comment.old_line}),
    }
