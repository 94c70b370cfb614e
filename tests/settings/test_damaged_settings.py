"""Damage each field of each shipped example in turn: `check` finds it, and says little else."""

import json
import shutil

import pytest
import yaml

from agister.plan.check import check_settings
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.settings.layers import find_layers
from support.settings import EXAMPLES
from support.sweeps import sampled

pytestmark = pytest.mark.slow

FILES = [
    p for kind in ("agents", "processes", "workflows", "briefs") for p in EXAMPLES.glob(f"{kind}/*")
]
FREE_FORM = {"with", "default", "env"}


def damaged(value, *, free=False, any_form=FREE_FORM):
    """Copies in which one field has a wrong type or a misspelt name."""
    yield [[{}]]
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], bad, *value[index + 1 :]] for bad in damaged(item))
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in any_form:
                inner = {"output"} if key == "if_empty" else FREE_FORM
                bad_values = damaged(item, free=key in ("params", "values"), any_form=inner)
                yield from (value | {key: bad} for bad in bad_values)
            if not free:
                yield {k + k[-1] * (k == key): v for k, v in value.items()}


@pytest.mark.parametrize("file", sorted(FILES), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_one_damaged_field_is_one_problem(tmp_path, file):
    home = shutil.copytree(EXAMPLES, tmp_path / "home", ignore=shutil.ignore_patterns("tests"))
    document = yaml.safe_load(file.read_text())
    if file.parent.name == "workflows":
        document.pop("output", None)  # which may have any form
    for copy in sampled(damaged(document), at_most=10):
        (home / file.relative_to(EXAMPLES)).write_text(json.dumps(copy))
        report = check_settings(Resolver(Settings(find_layers(home, None))))
        assert len(report.problems) == 1, "\n".join(map(str, report.problems))
