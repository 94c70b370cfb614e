"""mypy checks each `match` over the kinds of step. This checks the tables that it cannot."""

from typing import get_args

from agister.common.vocabulary import StepKind
from agister.plan import model
from agister.plan.steps import planner
from agister.settings.formats.workflow import Step


def test_every_kind_has_a_class_and_a_way_to_write_it():
    kinds = set(get_args(StepKind))
    assert {step.kind for step in get_args(model.Step)} == kinds
    assert {kind for kind, _ in (*planner._KEYS.values(), *planner._USED.values())} == kinds


def test_every_field_of_a_step_belongs_to_some_kind():
    taken = {field for _, fields in planner._KEYS.values() for field in fields}
    assert {*planner._KEYS, *planner._ANY_STEP, *taken} == set(Step.__struct_encode_fields__)
