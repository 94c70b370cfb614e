"""The fields of GitLab's replies that Agister reads."""

from msgspec import Struct


class User(Struct, frozen=True):
    id: int
    username: str
    bot: bool | None = None  # only in a reply about that one user


class Member(Struct, frozen=True):
    username: str
    access_level: int
    state: str = "active"
    membership_state: str = "active"


class Project(Struct, frozen=True):
    id: int
    default_branch: str | None = None


class Issue(Struct, frozen=True):
    iid: int
    web_url: str
    title: str
    state: str
    labels: list[str]
    confidential: bool | None = None
    author: User | None = None
    description: str | None = None


class DiffRefs(Struct, frozen=True):
    start_sha: str | None = None  # the target's tip when the head last moved


class Version(Struct, frozen=True):
    """A merge request's diff, as it was after one push."""

    head_commit_sha: str | None
    base_commit_sha: str | None
    start_commit_sha: str | None


class MergeRequest(Struct, frozen=True):
    iid: int
    web_url: str
    title: str
    state: str
    source_branch: str
    target_branch: str
    target_project_id: int
    source_project_id: int | None  # None once the fork is deleted
    sha: str | None
    author: User | None = None
    description: str | None = None
    draft: bool | None = None
    diff_refs: DiffRefs | None = None  # not in a list, and empty just after it is opened
    merge_status: str | None = None
    detailed_merge_status: str | None = None
    has_conflicts: bool | None = None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None


class Position(Struct, frozen=True):
    new_path: str | None = None
    new_line: int | None = None


class Note(Struct, frozen=True):
    id: int
    body: str
    created_at: str
    system: bool
    author: User | None = None
    internal: bool | None = None
    confidential: bool | None = None  # the older name of `internal`
    resolved: bool | None = None
    position: Position | None = None


class Discussion(Struct, frozen=True):
    id: str
    notes: list[Note]


class Commit(Struct, frozen=True):
    parent_ids: list[str]


class ListedCommit(Struct, frozen=True):
    author_name: str | None = None
    message: str | None = None
    parent_ids: list[str] | None = None  # older servers leave it empty in a merge request's list


class Pipeline(Struct, frozen=True):
    id: int
    sha: str
    ref: str
    status: str
    project_id: int | None = None
    source: str | None = None
    web_url: str = ""
    yaml_errors: str | None = None  # not in a list


class Job(Struct, frozen=True):
    """A job, a trigger job or a commit status. They share one series of ids."""

    id: int
    name: str
    status: str
    allow_failure: bool | None = None
    web_url: str | None = None
    failure_reason: str | None = None
    downstream_pipeline: Pipeline | None = None
    target_url: str | None = None
    description: str | None = None
