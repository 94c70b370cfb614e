"""A mistake in webhooks.yaml stops the server, with its line and its fix."""

import pytest

from agister.common.errors import AgisterError
from agister.notifications.webhook_settings import load_hooks

GOOD = "url: http://127.0.0.1:1/a\n    secret_env: SIGNING"


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (GOOD.replace("http:", "file:"), ":2: webhooks[0].url: is not usable"),
        (GOOD.replace("//", "//me:hidden@"), ":2: webhooks[0].url: is not usable"),
        (GOOD.replace(":1/", ":port/"), ":2: webhooks[0].url: is not usable"),
        (f"{GOOD}\n  - {GOOD}", ":4: webhooks[1].url: repeats"),
        (GOOD.replace("SIGNING", "hidden"), ":3: webhooks[0].secret_env: names no variable"),
        (GOOD.replace("SIGNING", "BROKEN"), ":3: webhooks[0].secret_env: the secret in BROKEN"),
        ("url: http://127.0.0.1:1", "secret_env: is required"),
        (f"{GOOD}\n    events: [run.faild]", "did you mean run.failed?"),
        (f"{GOOD}\n    events: []", ":4: webhooks[0].events: is empty"),
        (f"{GOOD}\n    timeout: 1h", ":4: webhooks[0].timeout: is too long"),
        (f"{GOOD}\n    retry_after: [{'1s, ' * 11}]", "at most 10 waits"),
        ("[", "webhooks.yaml:"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(tmp_path, monkeypatch, entry, said):
    monkeypatch.setenv("SIGNING", "long enough to be a key")
    monkeypatch.setenv("BROKEN", "whsec_hidden, and not base64 at all")
    (tmp_path / "webhooks.yaml").write_text(f"webhooks:\n  - {entry}\n")
    with pytest.raises(AgisterError) as raised:
        load_hooks(tmp_path)
    assert said in str(raised.value)
    assert "hidden" not in str(raised.value)


def test_only_the_server_reads_the_file(box):
    box.settings({"webhooks.yaml": "webhooks: 3\n"})
    box.files({"more/prompts/p.md": "Work.\n", "more/webhooks.yaml": "webhooks: []\n"})
    assert "webhooks" not in box.cli("check").err
    box.cli("install", "more", "--yes")
    refused = box.cli("serve", "--port", 0, code=64)
    assert "webhooks.yaml:1: webhooks: must be a list" in refused.err
    assert refused.out == ""
