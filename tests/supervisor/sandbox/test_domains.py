"""The rules on hosts and addresses, as pure functions."""

import pytest

from agister.supervisor.sandbox.domains import Domains, split_host


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("API.test", ["api.test:1", "Api.Test.:443"], ["x.api.test:1", "xapi.test:1"]),
        ("api.test:443", ["api.test:443"], ["api.test:80"]),
        ("*.api.test", ["a.b.api.test:1"], ["api.test:1", "xapi.test:1"]),
        ("*", ["a.test:1", "192.0.2.1:1"], ["localhost:1", "127.0.0.2:1", "169.254.0.1:80"]),
        ("localhost:80", ["127.0.0.1:80", "[::1]:80"], ["127.0.0.1:81", "127.0.0.2:80"]),
        ("2001:db8::1", ["[2001:DB8:0::1]:1"], ["[2001:db8::2]:1"]),
    ],
)
def test_what_an_entry_allows(entry, allowed, refused):
    domains = Domains([entry])
    assert [each for each in allowed + refused if domains.allows(*split_host(each))] == allowed


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::"),
        *("169.254.169.254", "fe80::1", "fd00:ec2::254", "192.0.2.7"),
    ],
)
def test_a_name_leads_to_this_machine_or_its_link_only_if_the_address_is_listed(address):
    own = ["192.0.2.7"]
    assert not Domains(["*", "a.test"]).allows_address(address, 80, own)
    assert Domains([f"[{address}]:80"]).allows_address(address, 80, own)
    assert not Domains([f"[{address}]:80"]).allows_address(address, 81, own)
    assert Domains(["a.test"]).allows_address("192.0.2.8", 80, own)
