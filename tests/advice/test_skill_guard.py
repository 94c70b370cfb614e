"""The advice of `guard skills`."""

from support.advice import follows

TEXT = "---\nname: a\ndescription: d\n---\n"


@follows("guards/skills/drift.py _apply: agister guard skills")
@follows("guards/skills/drift.py _issue: git fetch")
def test_a_stale_mirror_in_a_shallow_clone_is_mended_as_advised(box, user):
    box.commit({f"{cli}/skills/a/SKILL.md": TEXT for cli in (".claude", ".agents")})
    rules = {"skills": {"mirrors": [".agents/skills"]}}
    box.commit({".claude/skills/a/SKILL.md": f"{TEXT}More.\n", ".agister/guards.yaml": rules})
    origin = box.repo.rename(box.root / "origin")
    box.git("clone", "-q", "--depth=1", origin.as_uri(), box.repo, cwd=box.root)
    user.follows(user.types("guard", "skills", code=1).text, "git fetch")
    user.follows(user.types("guard", "skills", code=1).text, "guard skills --apply")
    assert (box.repo / ".agents/skills/a/SKILL.md").read_text() == f"{TEXT}More.\n"
