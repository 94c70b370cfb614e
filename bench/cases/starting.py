"""Commands that run nothing."""

import re
from collections.abc import Iterator

from bench import fixtures
from bench.lab import Lab, User
from bench.measuring import Program, once
from bench.report import Row, Target, times

BARE = "`python -c pass`"


def _bare_python(lab: Lab) -> Program:
    return Program(
        [lab.python, "-c", "pass"], lab.repository(), lab.user().env, lambda out: not out
    )


def show_help(lab: Lab) -> Iterator[Row]:
    ours = lab.user().agister("--help", worked=lambda out: out.startswith("usage: agister"))
    used = lab.compare({"Agister": ours, BARE: _bare_python(lab)}, 31)
    yield Row("`agister --help`", used, times("Python's", used.values(), "at most", 3))


def check(lab: Lab) -> Iterator[Row]:
    user = lab.user()
    once(user.agister("init", "--yes", worked=lambda out: (user.home / "workflows").is_dir()))
    used = lab.compare({"Agister": _checking(user), BARE: _bare_python(lab)}, 15)
    ours, bare = used.values()
    note = f"{ours.cpu / bare.cpu:.1f} times Python's CPU"
    yield Row("`check` on the shipped examples", used, note=note)
    yield _many_documents(lab)


def _checking(user: User) -> Program:
    """It has to report at least as many documents as the home holds."""
    expected = sum(1 for path in user.home.glob("*/*") if path.suffix in (".yaml", ".md"))

    def worked(out: str) -> bool:
        found = re.search(r"no problems.* in ([\d,]+) documents", out)
        return found is not None and int(found[1].replace(",", "")) >= expected

    return user.agister("check", worked=worked)


def _many_documents(lab: Lab) -> Row:
    few, some, many = counts = lab.sizes.documents
    users = {f"{n:,} documents": lab.user().settings(fixtures.documents(n)) for n in counts}
    used = lab.compare({name: _checking(user) for name, user in users.items()}, 5)
    first, second, third = (usage.cpu for usage in used.values())
    early, late = (second - first) / (some - few), (third - second) / (many - some)
    # Linear growth gives 1 and quadratic 4; the rest of the limit is room for noise.
    ratio = late / early if min(early, late) > 0 else None
    slope = Target(f"CPU for a document above {some:,} / below", ratio, "at most", 1.5)
    note = f"each further document: {early * 1000:.2f} ms, then {late * 1000:.2f} ms"
    return Row("`check` grows linearly", used, [slope], note)
