"""Queue issues as goals, once each."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix
from agister.common.files import digest
from agister.common.text import is_blank
from agister.delivery.forge.interface import ForgeError
from agister.delivery.forge.model import ForgeProject, Issue
from agister.delivery.goals.actions import repository_of
from agister.delivery.goals.adding import GoalOptions, new_goal, queue
from agister.delivery.goals.config import remote_settings
from agister.delivery.goals.git.base import Base, remote_base
from agister.delivery.goals.model import Goal, PinnedIssue
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import FINISHED, title_of
from agister.delivery.issues.reading import IssueText, require_open, text_of, uploaded_images
from agister.delivery.issues.source import IssueSource, own_project, own_source, source_of


class Outcome(NamedTuple):
    """What came of one issue."""

    number: int
    goal: Goal | None  # None if it was refused
    is_new: bool
    notes: list[str]


class IssueQueue:
    def __init__(self, goals: GoalStore, options: GoalOptions) -> None:
        self._goals, self._options = goals, options
        self._repository = repository_of(options.directory)
        self._settings = remote_settings(options.directory, goals.home)
        self._base: Base | None = None
        self._is_clone = {str(self._repository.common_dir): True}  # by a goal's `repository`

    def add_issue(self, name: str) -> Outcome:
        """Queue the issue with that number or URL, unless it has a goal that is not finished."""
        source, number = source_of(name, self._repository.root, self._settings)
        require_open(issue := source.forge.issue(number))
        text = text_of(issue, source, self._settings.trusted)
        return self._add(source, issue, text, again=True)

    def add_labelled(self, label: str) -> Iterator[Outcome]:
        """Queue each open issue with the label that never had a goal."""
        if is_blank(label):
            raise AgisterError("the label is empty", Fix("give {option} a label", "label"))
        source = own_source(self._repository.root, self._settings)
        known = self._goals_by_issue(source.forge.project, again=False)
        for number in source.forge.open_issues(label):
            if goal := known.get(number):
                yield Outcome(number, goal, False, [_has_goal(number, goal)])
                continue
            if not (issue := source.forge.issue(number)).is_open:
                continue  # closed since the list was read
            try:
                text = text_of(issue, source, self._settings.trusted)
            except ForgeError:
                raise
            except AgisterError as error:  # one oversized issue must not keep the others out
                yield Outcome(number, None, False, [str(error)])
            else:
                yield self._add(source, issue, text, again=False)

    def _add(self, source: IssueSource, issue: Issue, text: IssueText, *, again: bool) -> Outcome:
        """With `again`, a finished goal of the issue does not count."""
        project, number = source.forge.project, issue.number
        if not (earlier := self._goals_by_issue(project, again=again).get(number)):
            goal, base = self._new_goal(project, issue, text), self._fetched_base()
            images, notes = uploaded_images(source.forge, text.image_addresses)
            if issue.is_confidential:
                notes.append(
                    f"issue {number} is confidential, so only you can publish or accept it"
                )
            with self._goals.adding():  # another command may have queued it meanwhile
                if not (earlier := self._goals_by_issue(project, again=again).get(number)):
                    queue(self._goals, goal, self._repository, base, self._options, images)
                    return Outcome(number, goal, True, [*text.notes(f"issue {number}"), *notes])
        notes = [_has_goal(number, earlier)]
        if difference := self._difference(earlier, text):
            cancel = agister_command("goals", "cancel", earlier.goal_id)
            notes.append(f"{difference}; to replace that goal, run `{cancel}` and add it again")
        return Outcome(number, earlier, False, notes)

    def _difference(self, earlier: Goal, text: IssueText) -> str | None:
        """Say how the issue's goal is not the one that was now asked for."""
        options = self._options
        if earlier.repository != str(self._repository.common_dir):
            return f"it was added in {earlier.directory}"
        if options.base not in (None, earlier.target):
            return f"its base is {earlier.target}"
        if options.branch not in (None, earlier.branch):
            return f"its branch is {earlier.branch}"
        if options.sandbox and not earlier.sandbox:
            return "it has no sandbox"
        if options.run and options.run.workflow != earlier.workflow:
            return f"it does not use the workflow {options.run.workflow}"
        if earlier.issue and earlier.issue.digest != digest(text.text):
            return "the issue's text has changed since"
        return None

    def _new_goal(self, project: ForgeProject, issue: Issue, text: IssueText) -> Goal:
        goal = new_goal(
            self._goals, self._repository, self._fetched_base(), text.text, self._options
        )
        # The title goes out in a branch's name, a commit's subject and a pull request.
        goal.title = f"Issue {issue.number}" if issue.is_confidential else title_of(text.title)
        goal.manual_accept |= issue.is_confidential or not text.is_author_trusted
        goal.issue = PinnedIssue(
            project=project,
            number=issue.number,
            url=issue.url,
            is_confidential=issue.is_confidential,
            digest=digest(goal.request),
            comments_used=text.comments_used,
            comments_left_out=text.comments_left_out,
            author=text.author,
            is_author_trusted=text.is_author_trusted,
        )
        return goal

    def _fetched_base(self) -> Base:
        remote, branch = self._settings.remote, self._options.base
        self._base = self._base or remote_base(self._repository, remote, branch)
        return self._base

    def _goals_by_issue(self, project: ForgeProject, *, again: bool) -> dict[int, Goal]:
        """Map the project's issues to their last goals, in any clone of this repository."""
        return {
            goal.issue.number: goal
            for goal in self._goals.readable()
            if goal.issue
            and _key(goal.issue.project) == _key(project)
            and not (again and goal.status in FINISHED)
            and self._is_in_a_clone(goal)
        }

    def _is_in_a_clone(self, goal: Goal) -> bool:
        """Whether its remote is the same project as ours. One tracker may serve several."""
        if goal.repository not in self._is_clone:
            try:
                theirs = Path(goal.directory)
                other = own_project(theirs, remote_settings(theirs, self._goals.home))
                own = own_project(self._repository.root, self._settings)
                self._is_clone[goal.repository] = bool(own and other and _key(own) == _key(other))
            except AgisterError:  # it is gone or broken, and a second goal would be paid for
                self._is_clone[goal.repository] = True
        return self._is_clone[goal.repository]


def _key(project: ForgeProject) -> str:
    return f"{project.host}/{project.path}".casefold()


def _has_goal(number: int, goal: Goal) -> str:
    return f"issue {number} already has goal {goal.goal_id} ({goal.status})"
