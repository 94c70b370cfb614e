"""Find the skills whose names or descriptions fit a task."""

from collections import Counter
from collections.abc import Iterator, Sequence

from agister.common.text import listing
from agister.guards.route.instructions import front_matter, is_set
from agister.guards.route.model import Candidate, Task
from agister.guards.route.words import folded, has_term, telling_words
from agister.guards.skills.reading import Skill
from agister.guards.tree import Tree

_MAX_SKILLS = 3
_SHORT_DESCRIPTION = 6  # words
_FAMILY = 3  # skills that have one word in their names
_WORDS_PER_CHANCE_HIT = 15  # a long prompt shares some words with any description


def fitting(tree: Tree, skills: Sequence[Skill], task: Task) -> Iterator[Candidate]:
    """Yield the skills that fit best. A word counts for less the more skills have it."""
    prompt, asked = folded(task.prompt), telling_words(task.prompt)
    in_paths = telling_words(" ".join(task.files))
    in_names = Counter(stem for skill in skills for stem in telling_words(skill.name))
    in_task = {
        *asked,
        *(s for s in in_names.keys() & in_paths.keys() if _is_rare(tree, in_paths[s])),
    }
    words = [telling_words(f"{skill.name} {skill.description}") for skill in skills]
    skills_with = Counter(stem for each in words for stem in each)
    by_chance = len(asked) // _WORDS_PER_CHANCE_HIT
    common = max(2, len(skills) // 4)
    ranked = []
    for skill, own in zip(skills, words, strict=True):
        name = telling_words(skill.name)
        shared = [s for s in own if s in asked and (s in name or skills_with[s] <= common)]
        score = sum((2 if stem in name else 1) / skills_with[stem] for stem in shared)
        needed = by_chance + (2 if len(own) <= _SHORT_DESCRIPTION else 3)
        # Beside go-testing and web-testing, rust-testing needs more if the task does not say rust.
        apart = {stem for stem in name if in_names[stem] < _FAMILY}
        if 0 < len(apart) < len(name) and not apart & in_task:
            needed += 2
        if name and has_term(prompt, skill.name):
            ranked.append((2, score, skill, "the prompt names it"))
        elif name and in_task.issuperset(name):
            ranked.append((1, score, skill, "the task has each word of its name"))
        elif len(shared) >= needed:
            why = f"it shares words with the prompt: {listing(asked[stem] for stem in shared)}"
            ranked.append((0, score, skill, why))
    ranked.sort(key=lambda row: (-row[0], -row[1], _distance(row[2], task.files)))
    taken: set[str] = set()
    for rank, _, skill, why in ranked:
        if skill.name in taken or (len(taken) >= _MAX_SKILLS and rank < 2):
            continue
        # Such a skill, as for a deployment, is one that only a person may call up.
        if not is_set(front_matter(tree, skill.path), "disable-model-invocation"):
            taken.add(skill.name)
            yield Candidate("skill", skill.name, skill.path, why)


def _is_rare(tree: Tree, word: str) -> bool:
    """Whether few paths have the word. One such as the project's name says nothing of a task."""
    return sum(word in path.lower() for path in tree.files) <= max(10, len(tree.files) // 10)


def named(skills: Sequence[Skill], name: str, files: Sequence[str]) -> Skill | None:
    """Find a skill by its name or its folder's. Of several, take the one nearest to the files."""
    found = (skill for skill in skills if name in (skill.name, *skill.path.split("/")[-2:-1]))
    return min(found, key=lambda skill: _distance(skill, files), default=None)


def _distance(skill: Skill, files: Sequence[str]) -> tuple[bool, int]:
    """Order the skills of a monorepo: that of the files' own package, then the root's."""
    package, is_nested, _ = skill.path.partition("/.")
    is_own = bool(is_nested) and any(file.startswith(f"{package}/") for file in files)
    return not is_own, skill.path.count("/")
