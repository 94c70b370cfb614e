"""A sample council record, with every kind of content that a deliverable can show."""

from agister.record import council as c

TEXT = """\
# Use SQLite

Keep the **log** as the *truth*, and `index.db` as a cache [1]. See [WAL](https://example.com/w_l?a=1&b=%20#c).
Costs: 5% of $10 & a_b ^ ~ {x} #1 \\\\ --flag. Größe, naïve, Ελλάδα, 日本語.

## Steps

3. Build the index
   - on first use
   - after a crash
4. Compare it

> A cache may always be deleted.

| Store | Reads | Note |
|---|---|---|
| SQLite | 2 ms | `a\\|b` |
| Files | 90 ms | [x] simple |

```python
def rebuild(log):
    return {e.id: e for e in log}  # \\end{verbatim}
```
"""


def council(text=TEXT, **changes):
    seats = [("ada", "Chair", "claude"), ("bo", "Skeptic", "codex"), ("cy", "Scribe", "scripted")]
    members = [c.Member(name=n, role=r, agent=a, runtime=a, debates=True) for n, r, a in seats]
    members[2].absences = ["council/stance/1/cy"]
    closed = c.Challenge(id="x1", member="bo", text="Not on NFS.", answer="revise", open=False)
    held = c.Challenge(
        id="x2", member="ada", text="Too slow.", answer="defend", reply="It is 90 ms."
    )
    claims = [
        c.Claim(
            id="c1",
            member="ada",
            text="SQLite is safe on a local disk.",
            evidence="Its manual says so.",
            sources=[1],
            earlier_texts=["SQLite is always safe."],
            challenges=[closed],
            stances={"ada": "endorse", "bo": "endorse"},
            status="agreed",
        ),
        c.Claim(
            id="c2",
            member="bo",
            text="Files are enough.",
            challenges=[held],
            stances={"ada": "oppose", "bo": "endorse", "stranger": "endorse"},
        ),
        c.Claim(id="c3", member="cy", text="Use a server.", conceded=True, status="rejected"),
    ]
    signs = [c.Vote(member=name, vote="sign") for name in ("ada", "bo", "cy")]
    block = c.Vote(member="bo", vote="block", reason="It leaves out the limit on NFS.")
    fields = {
        "step": "council",
        "name": None,
        "topic": "Should the index be SQLite or plain files?",
        "mode": "general",
        "guardrails": c.Guardrails(),
        "members": members,
        "chair": "ada",
        "devils_advocate": "bo",
        "rounds": 2,
        "claims": claims,
        "notes": [c.Note(member="bo", text="Locks fail on NFS.", earlier_run="r-1")],
        "sources": [c.Source(number=1, reference="https://example.com/manual")],
        "drafts": [
            c.Draft(number=1, writer="cy", text="First try.", votes=[signs[0], block, signs[2]]),
            c.Draft(number=2, writer="cy", text=text, votes=signs, signed=True),
        ],
        "signed": True,
    }
    return c.Council(**fields | changes)
