"""Leave a review on GitLab: one note, and a thread on the diff for each inline comment."""

from agister.delivery.forge.gitlab_api import Api
from agister.delivery.forge.gitlab_records import Discussion, Note, Position, Version
from agister.delivery.forge.interface import ForgeUnavailable
from agister.delivery.forge.model import InlineComment, PullRequest
from agister.delivery.forge.program import request
from agister.delivery.forge.review_marks import (
    added_to,
    has_persons_words,
    mark_of,
    marked,
    withdrawn,
)


def put_review(
    api: Api,
    login: str,
    pull: PullRequest,
    key: str,
    body: str,
    inline: list[InlineComment],
    withdraw: bool,
) -> str:
    """Each note carries its keys, so a call that broke off is finished by the next."""
    path = f"{api.root}/merge_requests/{pull.number}"
    what = f"review merge request {pull.number}"
    threads = api.get_all(f"{path}/discussions", list[Discussion], what)
    left = [thread for thread in threads if thread.notes and _is_by(thread.notes[0], login, key)]
    diff = _diff_of(api, path, pull.head, what) if inline else {}

    def rewrite(note: Note, text: str) -> None:
        if note.body != text.replace("\r", ""):  # as GitLab stores it
            api.send("PUT", f"{path}/notes/{note.id}", {"body": text}, Note, what)

    if summary := _take(left, (key, None), None):
        rewrite(summary, marked(body, key) + added_to(summary.body))
    else:
        summary = api.send("POST", f"{path}/notes", {"body": marked(body, key)}, Note, what)
    for comment in inline:
        text = marked(comment.body, key, comment.key)
        if same := _take(left, (key, comment.key), Position(comment.file, comment.line)):
            rewrite(same, text + added_to(same.body))
        else:
            fields = {"body": text, "position": {**diff, **_place(comment)}}
            api.send("POST", f"{path}/discussions", fields, Discussion, what)
    on_lines = (thread.notes for thread in left if thread.notes[0].position)
    for first, *replies in on_lines if withdraw else ():
        if has_persons_words(first.body) or not all(reply.system for reply in replies):
            rewrite(first, withdrawn(first.body))
        else:
            request(api.project, "DELETE", f"{path}/notes/{first.id}", what=what)
    return f"{pull.url}#note_{summary.id}"


def _is_by(note: Note, login: str, key: str) -> bool:
    mark = mark_of(note.body)
    return bool(mark and mark[0] == key and note.author and note.author.username == login)


def _take(
    threads: list[Discussion], mark: tuple[str, str | None], position: Position | None
) -> Note | None:
    """Remove the thread that has this mark and position from the list. Returns its first note."""
    for thread in threads:
        first = thread.notes[0]
        if (mark_of(first.body), first.position) == (mark, position):
            threads.remove(thread)
            return first
    return None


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
