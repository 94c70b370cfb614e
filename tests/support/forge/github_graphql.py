"""GitHub's GraphQL API, run on its published schema, which checks both query and answer.

An object is a dict. A field that takes arguments, or leads to other objects, is a function.
"""

import re

from support.forge import github_records as records
from support.forge.github_descriptions import NotAsDescribed, graphql_schema
from support.forge.messages import Reply
from support.forge.state import ME, Pull

NAMES = {
    "comments": r"\b(comments|reviews|reviewThreads)\s*\(",
    "checks": r"\b(statusCheckRollup|checkSuites)\b",
    "pulls": r"\bpullRequests\s*\(",
    "pull": r"\bpullRequest\s*\(",
    "issues": r"\bissues\s*\(",
    "issue": r"\bissue(OrPullRequest)?\s*\(",
}


class NotFound(Exception):
    pass


def name_of(request):
    """Give a query the name of the REST route that asks the same."""
    query = request.json["query"]
    return next((name for name, pattern in NAMES.items() if re.search(pattern, query)), "graphql")


def answer(forge, request):
    from graphql import graphql_sync

    def repository_named(owner, name):
        if f"{owner}/{name}".lower() != forge.path.lower():
            raise NotFound(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return repository(forge)

    root = {
        "viewer": actor(forge, ME),
        "repository": lambda owner, name, **_: repository_named(owner, name),
        "node": lambda id: node(forge, id),
    }
    query, variables = request.json["query"], request.json.get("variables")
    result = graphql_sync(
        graphql_schema(), query, root, variable_values=variables, field_resolver=field
    )
    for error in result.errors or ():
        if not isinstance(error.original_error, NotFound):
            raise NotAsDescribed(str(error)) from error.original_error
    errors = [{"type": "NOT_FOUND", **error.formatted} for error in result.errors or ()]
    return Reply({"data": result.data, **({"errors": errors} if errors else {})})


def field(source, info, **arguments):
    assert info.field_name in source, f"the mock has no {info.parent_type}.{info.field_name}"
    value = source[info.field_name]
    return value(**arguments) if callable(value) else value


def connection(forge, items, present):
    def page(first=None, last=None, after=None):
        assert 0 < (first or last or 0) <= 100, "a connection needs `first` or `last`, up to 100"
        size = min(first or last, forge.page_size)
        start = max(0, len(items) - size) if last else int(after or 0)
        nodes = [present(item) for item in items[start : start + size]]
        end = start + len(nodes)
        info = {"hasNextPage": end < len(items), "endCursor": str(end) if nodes else None}
        return {"nodes": nodes, "totalCount": len(items), "pageInfo": info}

    return page


def actor(forge, login):
    if login is None:
        return None
    # Unlike REST, GraphQL gives a bot's name without its suffix.
    kind = "Bot" if forge.users[login].is_bot else "User"
    return {"__typename": kind, "login": login.removesuffix("[bot]")}


def written(forge, record):
    return {
        "id": f"N_{record.id}",
        "fullDatabaseId": str(record.id),
        "databaseId": record.id,
        "author": actor(forge, record.author),
        "authorAssociation": records.association(forge, record.author),
        "viewerDidAuthor": record.author == ME,
        "body": record.body or "",
        "createdAt": record.created,
    }


def node(forge, id):
    for on in (forge.issues | forge.pulls).values():
        if id == f"N_{on.id}":
            return issue_or_pull(forge, on)
        for each in on.comments:
            if id in (f"N_{each.id}", f"T_{each.id}"):
                return (comment if id[0] == "N" else thread)(forge, on, each)
    raise NotFound(f"Could not resolve to a node with the global id of '{id}'")


def repository(forge):
    def numbered(table, kind):
        def find(number):
            if number not in table:
                raise NotFound(f"Could not resolve to {kind} with the number of {number}.")
            return issue_or_pull(forge, table[number])

        return find

    def listed(table):
        def page(states=None, labels=None, headRefName=None, orderBy=None, **paging):
            wanted = {name.lower() for name in labels or ()}
            chosen = [
                each
                for each in table.values()
                if (not states or each.state.upper() in states)
                and (not wanted or wanted & {name.lower() for name in each.labels})
                and (not headRefName or each.branch == headRefName)
            ]
            if orderBy and orderBy["direction"] == "DESC":
                chosen.reverse()
            return connection(forge, chosen, lambda each: issue_or_pull(forge, each))(**paging)

        return page

    def commit_named(oid=None, expression=None):
        found = forge.repository.resolve(oid or expression)
        return found and commit(forge, found)

    return {
        "nameWithOwner": forge.path,
        "defaultBranchRef": {"name": forge.default_branch},
        "issue": numbered(forge.issues, "an Issue"),
        "pullRequest": numbered(forge.pulls, "a PullRequest"),
        "issueOrPullRequest": numbered(forge.issues | forge.pulls, "an issue or pull request"),
        "issues": listed(forge.issues),
        "pullRequests": listed(forge.pulls),
        "object": commit_named,
    }


def issue_or_pull(forge, on):
    def of_kind(kind, present):
        chosen = [each for each in on.comments if each.kind == kind and not each.thread]
        return connection(forge, chosen, lambda each: present(forge, on, each))

    common = written(forge, on) | {
        "__typename": "Issue",
        "number": on.number,
        "url": on.url,
        "title": on.title,
        "state": on.state.upper(),
        "closed": on.state != "open",
        "comments": of_kind("conversation", comment),
    }
    if not isinstance(on, Pull):
        return common
    mergeable = {None: "UNKNOWN", True: "MERGEABLE", False: "CONFLICTING"}
    return common | {
        "__typename": "PullRequest",
        "isDraft": on.draft,
        "isCrossRepository": bool(on.fork),
        "baseRefName": on.base,
        "baseRefOid": on.base_commit,
        "headRefName": on.branch,
        "headRefOid": on.head,
        "merged": on.state == "merged",
        "mergeable": lambda: mergeable[records.mergeable(forge, on)],
        "mergeCommit": on.merge_commit and commit(forge, on.merge_commit),
        "reviews": of_kind("review", comment),
        "reviewThreads": of_kind("inline", thread),
    }


def thread(forge, on, first):
    comments = [each for each in on.comments if first in (each, each.thread)]
    return {
        "__typename": "PullRequestReviewThread",
        "id": f"T_{first.id}",
        "isResolved": first.resolved,
        "isOutdated": first.extra.get("outdated", False),
        "path": first.file,
        **lines(first),
        "comments": connection(forge, comments, lambda each: comment(forge, on, each)),
    }


def lines(record):
    is_outdated = (record.thread or record).extra.get("outdated")
    return {"line": None if is_outdated else record.line, "originalLine": record.line}


def comment(forge, on, record):
    common = written(forge, record) | {
        "url": records.comment_url(on, record),
        "isMinimized": record.hidden,
        "lastEditedAt": record.edited,
        "updatedAt": record.edited or record.created,
    }
    if record.kind == "conversation":
        return common | {"__typename": "IssueComment"}
    common["commit"] = commit(forge, record.commit)
    if record.kind == "review":
        state = records.review_state(record)
        return common | {
            "__typename": "PullRequestReview",
            "state": state,
            "isMinimized": record.hidden and state != "DISMISSED",
            "submittedAt": None if state == "PENDING" else record.created,
        }
    return common | {
        "__typename": "PullRequestReviewComment",
        "path": record.file,
        **lines(record),
        "state": "PENDING" if record.review and record.review.state == "pending" else "SUBMITTED",
        "pullRequestReview": lambda: record.review and comment(forge, on, record.review),
        "replyTo": lambda: record.thread and comment(forge, on, record.thread),
    }


def commit(forge, oid):
    checks = forge.latest_checks(oid)
    contexts = connection(forge, checks, lambda each: check(forge, each))
    rollup = {"contexts": contexts} if checks else None
    return {"__typename": "Commit", "oid": oid, "statusCheckRollup": rollup}


def check(forge, record):
    if record.kind == "status":
        status = records.status(record)
        return {
            "__typename": "StatusContext",
            "id": f"N_{record.id}",
            "context": record.name,
            "state": status["state"].upper(),
            "description": status["description"],
            "targetUrl": status["target_url"],
            "createdAt": record.created,
        }
    run = records.check_run(forge, record)
    workflow = {
        "workflow": {"name": record.workflow},
        "event": record.event,
    }
    return {
        "__typename": "CheckRun",
        "id": f"N_{record.id}",
        "databaseId": record.id,
        "name": record.name,
        "status": run["status"].upper(),
        "conclusion": run["conclusion"] and run["conclusion"].upper(),
        "startedAt": record.created,
        **dict.fromkeys(("url", "permalink", "detailsUrl"), run["html_url"]),
        "title": None,
        **run["output"],
        "checkSuite": {
            "app": run["app"],
            "workflowRun": workflow if record.kind == "job" else None,
        },
    }
