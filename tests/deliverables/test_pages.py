"""Really rendered pages: every word lies within the margins, and none is printed over another."""

import io
import shutil
import subprocess
from collections import defaultdict

import pdfplumber
import pytest

from agister.deliverables.formats import export
from support.deliverables import TEXT, council

pytestmark = pytest.mark.slow

MARGIN = 64  # points, a little under the 24 mm of the pages
NAMES = ["ORDERS_EXPORT_MAX_RETRIES", "ORDERS_EXPORT_TIMEOUT_SECONDS", "src/orders/export-job.py"]
LONG = "AbstractOrdersExportRetryPolicy_" * 5 + "End"
URL = "https://example.com/" + "a1b2c3d4" * 25 + "?q=1&r=%20"
LINES = "\n".join(f"line{number}x" for number in range(70))
FOREIGN = ["Größe", "Ελλάδα", "Достопримечательность" * 5]


def words(stem, count):
    return " ".join(f"{stem}{number}x" for number in range(count))


def table(*rows):
    head, *body = ("| " + " | ".join(row) + " |\n" for row in rows)
    return "".join([head, "|-" * len(rows[0]), "|\n", *body])


PARTS = [
    table(
        ["Setting", "Default", "Where", "Owner", "Why"],
        [NAMES[0], "3", f"`{NAMES[2]}`", "platform", words("why", 25)],
        [f"`{NAMES[1]}`", "30", URL, "payments", words("how", 9)],
    ),
    f"### H{LONG}\n\nP{LONG} `C{LONG}` {'W' * 90} {'m' * 90} <{URL}z> a,,b --flag <<x>> !`?",
    f"```\nF{LONG} {words('code', 40)}\n{' ' * 150}indented\n{LINES}\n```",
    table(*([f"r{row}column{n}x" for n in range(24)] for row in range(2))),
    table(["Short", "Tall"], ["first", words("tall", 900)]),
    table(["Key", "Value"], *([f"key{n}x", words(f"v{n}y", 20)] for n in range(30))),
    "".join(f"{'  ' * n}- {words(f'deep{n}y', 9)} D{n}{LONG}\n" for n in range(11)),
    "> > > "
    + table(["Nested", "Table"], [f"N{NAMES[1]}", words("in", 30)]).replace("\n", "\n> > > "),
    "> " * 20 + f"Q{LONG}",
    " ".join(FOREIGN) + "\n\n" + table(["One", "Two"], [FOREIGN[1] * 2, FOREIGN[2] + "ю"]),
]


def rendered(made, format, folder):
    data = export(made, format)
    if format == "latex":
        assert shutil.which("pdflatex"), "on Debian: apt-get install texlive-latex-base lmodern"
        (folder / "council.tex").write_bytes(data)
        command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "council.tex"]
        env = {"HOME": str(folder), "PATH": shutil.which("pdflatex").rpartition("/")[0]}
        done = subprocess.run(command, cwd=folder, env=env, input=b"", capture_output=True)
        assert done.returncode == 0, done.stdout[-2000:]
    else:
        (folder / "council.pdf").write_bytes(data)
    return pdfplumber.open(io.BytesIO((folder / "council.pdf").read_bytes()))


def letters_on(page):
    """Return a page's letters, without its number, having checked where each of them lies."""
    letters = [c for c in page.chars if c["text"].strip()]
    if abs(letters[-1]["bottom"] - page.height) < MARGIN:
        foot = letters[-1]["top"]
        letters = [c for c in letters if c["top"] != foot]
    nearby = defaultdict(list)
    for c in letters:
        where = f"{c['text']!r} at {c['x0']:.0f}, {c['top']:.0f} of page {page.page_number}"
        assert MARGIN < c["x0"] <= c["x1"] < page.width - MARGIN, where
        assert MARGIN / 2 < c["top"] <= c["bottom"] < page.height - MARGIN, where
        x, y = int(c["x0"] // 20), int(c["top"] // 20)
        for other in (o for i in (-1, 0, 1) for j in (-1, 0, 1) for o in nearby[x + i, y + j]):
            across = min(c["x1"], other["x1"]) - max(c["x0"], other["x0"])
            down = min(c["bottom"], other["bottom"]) - max(c["top"], other["top"])
            assert across < c["size"] / 5 or down < c["size"] / 5, where  # kerning is less
        nearby[x, y].append(c)
    return "".join(c["text"] for c in letters)


@pytest.mark.parametrize("format", ["pdf", "latex"])
def test_every_word_lies_on_a_page_and_none_overlaps(format, tmp_path):
    made = council("\n\n".join(PARTS), topic=f"T{LONG}")
    made.drafts[0].votes[1].reason = words("reason", 900)
    made.drafts[1].votes[1].reason = f"{words('fine', 30)}\nV{LONG}"
    made.claims[0].text, made.members[0].role = f"K{LONG}\n[2*3*4]", f"R{LONG}"
    made.sources[0].reference = f"{URL}s"
    said = [made.topic, made.claims[0].text, made.members[0].role, made.sources[0].reference]
    said += [draft.votes[1].reason for draft in made.drafts] + PARTS

    with rendered(made, format, tmp_path) as file:
        copied = "".join(map(letters_on, file.pages))
        unbroken = {w["text"] for page in file.pages[:3] for w in page.extract_words()}

    for word in " ".join(said).replace("|-", "").split():
        word = word.strip("|`<>#")
        if format == "latex":
            word = "".join(c if c < "\u0180" else f"[U+{ord(c):04X}]" for c in word)
        assert word in copied
    assert {*NAMES, "line0x", "line1x"} <= unbroken


@pytest.mark.parametrize("format", ["pdf", "latex"])
def test_every_page_of_an_unfinished_draft_says_so(format, tmp_path):
    with rendered(council(TEXT * 2, signed=None), format, tmp_path) as file:
        tops = [page.extract_text().splitlines()[0] for page in file.pages]
    assert len(tops) > 1
    assert set(tops) == {"Unfinished draft, not agreed"}
