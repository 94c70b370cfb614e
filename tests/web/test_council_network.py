"""Who may change a council's `network` over HTTP."""

import pytest

from agister.web.tokens import Tokens
from support.councils import seat
from support.web.server import serving

pytestmark = pytest.mark.slow


def test_a_stored_token_can_only_narrow_the_network(box):
    network = {"allow_domains": ["a.invalid"], "max_bytes": 1000}
    seat(box, names=["ana"], mode="chat", guardrails={"network": network})
    token = Tokens(box.home).create("bot", ["runs:write"], None)[1]
    stored = {"Authorization": f"Bearer {token}"}
    with serving(box) as server:

        def post(route, headers=None, **network):
            body = {"topic": "Which?", "council_id": "c", "guardrails": {"network": network}}
            return server.api.post(route, json=body, headers=headers)

        def in_force(answer):
            record = server.wait_for_status(answer.json()["run_id"], "completed", "failed")
            return record["councils"][0]["guardrails"]["network"]

        refused = post("/runs", stored, allow_private=["b.invalid"])
        assert refused.status_code == 422
        assert "allow_private: b.invalid would widen" in refused.text
        assert "network has no 'domains'" in post("/runs", domains=[]).text
        narrow = {"allow_domains": ["www.a.invalid:443"], "allow_private": [], "max_bytes": 1000}
        assert in_force(post("/runs", stored, allow_domains=narrow["allow_domains"])) == narrow
        wide = network | {"allow_private": ["b.invalid"]}
        assert in_force(post("/runs", allow_private=["b.invalid"])) == wide
