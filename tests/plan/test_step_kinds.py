"""mypy checks that each kind of step has a planner and a runner. This checks what it cannot."""

from itertools import chain
from typing import get_args

from agister.plan import model
from agister.settings.formats.workflow import FIELDS_BESIDE, FIELDS_OF_ANY_STEP, STEP_KEYS, Step


def test_every_kind_has_a_name_of_its_own():
    kinds = [step.kind for step in get_args(model.Step)]
    assert len(set(kinds)) == len(kinds)


def test_every_field_of_a_step_belongs_to_some_kind():
    taken = {*STEP_KEYS, *FIELDS_OF_ANY_STEP, *chain(*FIELDS_BESIDE.values())}
    assert taken == set(Step.__struct_encode_fields__)
