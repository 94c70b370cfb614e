"""Check guards.yaml as far as it can be without the repository's files."""

from agister.plan.cursor import Cursor
from agister.plan.documents.route import check_route
from agister.plan.documents.skill_mirrors import check_skill_folders
from agister.settings.files import Ref

GUARDS = Ref("guards", "guards")


def check_guards(top: Cursor) -> None:
    """Apply the rules that the fields' types do not state."""
    check_skill_folders(top.at("skills"), top.document.value.skills)
    check_route(top.at("route"), top.document.value.route)
    for index, entry in enumerate(top.document.value.ignore):
        if entry.rule is None and not entry.paths and not top.at("ignore", index).is_lost():
            top.at("ignore", index).refuse("would ignore every issue", "give a rule or paths")
