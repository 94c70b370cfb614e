"""Advice about knowledge bases."""

import shlex

import pytest

from support.advice import follows

pytestmark = pytest.mark.slow


@follows("knowledge/bases.py require: agister knowledge add")
def test_a_missing_base_is_made_as_advised(user):
    refused = user.types("knowledge", "list", "team", code=64)
    fill = {"BASE": "team", "PATH": shlex.quote(str(user.box.repo / "README.md"))}
    user.follows(refused.text, "knowledge add", fill=fill)
    assert "README.md" in user.types("knowledge", "list", "team").out
