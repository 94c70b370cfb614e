"""Issues and comments on GitHub. Only GraphQL says which are minimised or resolved."""

from typing import Generic, Literal, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from agister.delivery.forge.github_api import Connection, graphql, page_numbers
from agister.delivery.forge.interface import NotOnForge
from agister.delivery.forge.model import Comment, ForgeProject, Issue

_PAGE = "pageInfo { hasNextPage endCursor }"
_AUTHOR = "author { __typename login }"
_COMMENT = f"id url body createdAt isMinimized {_AUTHOR}"
_INLINE = f"{_COMMENT} state"
ISSUE = f"""query Issue($owner: String!, $name: String!, $number: Int!, $comments: String) {{
  repository(owner: $owner, name: $name) {{
    item: issue(number: $number) {{
      url title body state {_AUTHOR}
      comments(first: 100, after: $comments) {{ {_PAGE} nodes {{ {_COMMENT} }} }}
    }}
  }}
}}"""
DISCUSSION = f"""query Discussion(
  $owner: String!, $name: String!, $number: Int!,
  $comments: String, $reviews: String, $threads: String
) {{
  repository(owner: $owner, name: $name) {{
    item: pullRequest(number: $number) {{
      comments(first: 100, after: $comments) {{ {_PAGE} nodes {{ {_COMMENT} }} }}
      reviews(first: 100, after: $reviews) {{ {_PAGE} nodes {{ {_COMMENT} state submittedAt }} }}
      threads: reviewThreads(first: 100, after: $threads) {{
        {_PAGE}
        nodes {{
          id isResolved path line originalLine
          comments(first: 100) {{ {_PAGE} nodes {{ {_INLINE} }} }}
        }}
      }}
    }}
  }}
}}"""
THREAD = f"""query Thread($id: ID!, $comments: String) {{
  item: node(id: $id) {{
    ... on PullRequestReviewThread {{
      comments(first: 100, after: $comments) {{ {_PAGE} nodes {{ {_INLINE} }} }}
    }}
  }}
}}"""
_REVIEW_STATES: dict[str, Literal["approved", "changes_requested"]] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
}
T = TypeVar("T")


class _Author(Struct):
    login: str
    kind: str = field(name="__typename")


class _Comment(Struct, rename="camel"):
    id: str
    url: str
    body: str
    created_at: str
    is_minimized: bool
    author: _Author | None
    state: str = ""
    submitted_at: str | None = None


class _Commented(Struct):
    comments: Connection[_Comment]


class _Issue(_Commented):
    url: str
    title: str
    body: str
    state: str
    author: _Author | None


class _Thread(_Commented, rename="camel"):
    id: str
    is_resolved: bool
    path: str
    line: int | None
    original_line: int | None


class _Discussion(_Commented):
    reviews: Connection[_Comment]
    threads: Connection[_Thread]


class _Found(Struct, Generic[T]):
    item: T


class _InRepository(Struct, Generic[T]):
    repository: _Found[T]


def read_issue(project: ForgeProject, number: int) -> Issue:
    what, variables = f"read issue {number} of {project.path}", _variables(project, number)
    comments: list[Comment] = []
    for _ in page_numbers(what):
        issue = graphql(project, ISSUE, variables, _InRepository[_Issue], what).repository.item
        comments += map(_comment, issue.comments.nodes)
        if not issue.comments.page_info.has_next_page:
            break
        variables["comments"] = issue.comments.page_info.end_cursor
    return Issue(
        number=number,
        url=issue.url,
        title=issue.title,
        body=issue.body,
        author=_login(issue.author),
        is_open=issue.state == "OPEN",
        comments=comments,
    )


def read_comments(project: ForgeProject, number: int) -> list[Comment]:
    what, variables = f"read the comments of pull request {number}", _variables(project, number)
    comments: list[Comment] = []
    for _ in page_numbers(what):
        form = _InRepository[_Discussion]
        page = graphql(project, DISCUSSION, variables, form, what).repository.item
        comments += map(_comment, page.comments.nodes)
        comments += map(_review, filter(_says_something, page.reviews.nodes))
        for thread in page.threads.nodes:
            comments += _inline_comments(project, thread, what)
        ends = {name: getattr(page, name).page_info for name in ("comments", "reviews", "threads")}
        if not any(end.has_next_page for end in ends.values()):
            break
        # A list that has ended keeps its last cursor, and so gives nothing more.
        variables |= {name: end.end_cursor for name, end in ends.items() if end.end_cursor}
    return sorted(comments, key=lambda comment: comment.created)


def _variables(project: ForgeProject, number: int) -> dict[str, str | int | None]:
    if number >= 2**31:  # GraphQL would refuse it as no Int
        raise NotOnForge(f"{project.path} has nothing with the number {number}", "check the number")
    owner, _, name = project.path.partition("/")
    return {"owner": owner, "name": name, "number": number}


def _inline_comments(project: ForgeProject, thread: _Thread, what: str) -> list[Comment]:
    page, nodes = thread.comments, list(thread.comments.nodes)
    for _ in page_numbers(what):
        if not page.page_info.has_next_page:
            break
        variables = {"id": thread.id, "comments": page.page_info.end_cursor}
        page = graphql(project, THREAD, variables, _Found[_Commented], what).item.comments
        nodes += page.nodes
    return [
        replace(
            _comment(node),
            kind="inline",
            is_resolved=thread.is_resolved,
            thread=thread.id,
            file=thread.path,
            line=thread.line or thread.original_line,
        )
        for node in nodes
        if node.state != "PENDING"
    ]


def _says_something(review: _Comment) -> bool:
    """Leave out drafts, and the empty review that GitHub wraps around each lone inline comment."""
    return review.state != "PENDING" and (review.state != "COMMENTED" or bool(review.body))


def _review(node: _Comment) -> Comment:
    return replace(
        _comment(node),
        kind="review",
        created=node.submitted_at or node.created_at,
        review_state=_REVIEW_STATES.get(node.state, "commented"),
        is_hidden=node.is_minimized or node.state == "DISMISSED",
    )


def _comment(node: _Comment) -> Comment:
    return Comment(
        id=node.id,
        author=_login(node.author),
        body=node.body,
        created=node.created_at,
        url=node.url,
        is_bot=node.author is not None and node.author.kind == "Bot",
        is_hidden=node.is_minimized,
    )


def _login(author: _Author | None) -> str:
    """Name an app as REST does. Without its suffix it would pass for the person of that name."""
    if author is None:
        return ""
    return f"{author.login.removesuffix('[bot]')}[bot]" if author.kind == "Bot" else author.login
