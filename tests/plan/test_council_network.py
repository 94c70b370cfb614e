"""A run's changes to a council's `network`."""

import pytest

from agister.common.errors import RunError
from agister.plan.council_network import (
    limits_domains,
    network_in_force,
    only_narrowing,
    requested_network,
)
from agister.record.council import Network

OWN = Network(allow_domains=["*.a.test", "b.test:443"], allow_private=["db.test"], max_bytes=100)


def test_what_a_narrowing_caller_cannot_widen():
    domains = [{"allow_domains": [host]} for host in ("*", "a.test", "b.test", "c.test")]
    for wider in (*domains, {"allow_private": ["x.db.test"]}, {"max_bytes": 101}):
        with pytest.raises(RunError, match="would widen"):
            network_in_force(OWN, only_narrowing(requested_network(wider)))


def test_a_resume_changes_one_field_and_keeps_the_others():
    first = only_narrowing(requested_network({"allow_domains": ["*.x.a.test"], "max_bytes": 5}))
    resumed = first | requested_network({"max_bytes": 200})
    expected = Network(allow_domains=["*.x.a.test"], allow_private=["db.test"], max_bytes=200)
    assert network_in_force(OWN, resumed) == expected
    assert limits_domains(resumed)
    assert not limits_domains(requested_network({"max_bytes": 1}))
