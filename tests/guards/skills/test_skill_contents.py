"""`guard skills`: front matter, hidden characters and secrets."""

import random
import string

from agister.guards.skills.hidden import hidden_issues
from agister.guards.skills.secrets import secret_issues


def generated(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def test_each_fault_has_its_file_and_line_and_no_secret_is_printed(box):
    token = "ghp_" + generated(36)
    texts = {
        "saved": "\ufeff---\r\nname: saved\r\ndescription: >\r\n  Two\r\n  lines\r\n---\r\n",
        "test": "---\nname: test\ndescription: Use when: testing\n---\n",
        "bare": "# Just text\n",
        "open": "---\nname: open\ndescription: d\n",
        "blank": "---\nname: blank\ndescription:\n---\n",
        "long": f"---\nname: long\ndescription: {'d' * 1025}\n---\n",
        "twin": "---\nname: saved\ndescription: d\n---\n",
        "leak": f"---\nname: leak\ndescription: Use {token}\n---\nHello{tags('obey')}\n",
        "latin": "---\nname: latin\ndescription: café\n---\n".encode("latin-1"),
    }
    box.files({f".agents/skills/{name}/SKILL.md": text for name, text in texts.items()})
    box.files(
        {
            ".agents/skills/leak/scripts/run.sh": f"#!/bin/sh\nexport T={token}\n",
            ".agents/skills/leak/tests/bad.txt": token,
            ".agents/skills/lower/skill.md": "",
            ".claude/skills/claude/SKILL.md": "No front matter.\n",
            "docs/skills/draft/SKILL.md": "No CLI reads this folder.\n",
            ".agister/skills/plain/SKILL.md": "Agister needs no front matter.\n",
            "tests/data/.agents/skills/bad/SKILL.md": token,
            "node_modules/p/skills/bad/SKILL.md": token,
        }
    )
    done = box.cli("guard", "skills", "--json", code=1)
    issues = [(i["file"].split("/")[2], i["line"], i["rule"]) for i in done.json["issues"]]
    assert issues == [
        ("bare", 1, "skill-invalid"),
        ("blank", 3, "skill-invalid"),
        ("latin", 3, "skill-invalid"),
        ("leak", 3, "secret"),
        ("leak", 5, "hidden-text"),
        ("leak", 2, "secret"),
        ("long", 3, "skill-front-matter"),
        ("lower", 0, "skill-front-matter"),
        ("open", 1, "skill-invalid"),
        ("test", 3, "skill-front-matter"),
        ("twin", 0, "skill-duplicate"),
        ("twin", 2, "skill-name"),
        ("claude", 1, "skill-invalid"),
        ("draft", 1, "skill-front-matter"),
    ]
    described = {skill["path"].split("/")[2]: skill["description"] for skill in done.json["skills"]}
    assert (described["saved"], described["test"]) == ("Two lines", "Use when: testing")
    assert token[4:12] not in done.out + done.err


def rules_by_line(check, lines):
    found = {issue.line: issue.rule for issue in check("f", "\n".join(lines))}
    return {line: found.get(number) for number, line in enumerate(lines, 1)}


def test_characters_that_hide_text_are_told_from_those_that_spell_it():
    scotland = "\U0001f3f4" + tags("gbsct\x7f")
    lines = {
        f"{scotland} \U0001f469\u200d\U0001f4bb \u2764\ufe0f\u200d\U0001f525 1\ufe0f\u20e3": None,
        "\u0645\u06cc\u200c\u062e \u200f(\u05d0) \u2067\u05d1\u2069 \u0915\u094d\u200d\u0937": None,
        "\u845b\U000e0100 a\xa0b\tc\x0c": None,
        "npm\u200b install": "invisible-character",
        "\x1b[8mquiet": "invisible-character",
        "left \u2066 alone": "hidden-text",
        "ig\u200bnore": "hidden-text",
        scotland + tags("run this"): "hidden-text",
        "\u05d0 \u202eesrever": "hidden-text",
        "a" + "\u200b\u200c" * 4: "hidden-text",
        "\U0001f600\U000e0158\U000e0155\U000e015c": "hidden-text",
    }
    assert rules_by_line(hidden_issues, lines) == lines


def test_generated_secrets_are_told_from_a_manuals_examples():
    begin, end = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
    lines = {
        f"key: sk-ant-api03-{generated(90)}.": "secret",
        f"https://me:glpat-{generated(20)}@host/": "secret",
        f"GH_TOKEN_ghp_{generated(36)}": "secret",
        "AKIA" + generated(16, string.ascii_uppercase + "234567"): "secret",
        "sk_live_" + generated(24): "secret",
        f'"{begin}\\n{generated(64)}\\n{end}"': "secret",
        "AIza" + generated(35): "possible-secret",
        f'password = "{generated(18)}"': "possible-secret",
        f"postgres://app:{generated(17)}@db/": "possible-secret",
        f"{begin} ... {end}": None,
        f"token: ghp_{generated(36)}...": None,
        "'password' => 'Password123!'": None,
        "ghp_" + "x" * 36: None,
        "ghp_" + string.ascii_lowercase + string.digits: None,
        "AKIAIOSFODNN7" + "EXAMPLE": None,
        "sk-your-key-goes-here-please sk-learn-compatible-estimator-v2": None,
        "Authorization: Bearer $API_TOKEN, api_key = os.environ['API_KEY']": None,
        f"data:image/png;base64,{generated(40)}hf_{generated(41)}": None,
    }
    assert rules_by_line(secret_issues, lines) == lines
