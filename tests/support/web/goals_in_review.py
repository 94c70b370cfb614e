"""Goals that a worker has brought to review."""

from support.delivery.goals import PASS, fail, in_round, set_up_goals, work

SECRET = "sk-" + "a1b2c3d4" * 4


def two_in_review(box):
    """Bring two goals to review, and return their ids. The second has a finding in round 1."""
    finding = fail("It is <b>loud</b>", when=["Write beta", in_round(1)])
    implement = [
        work({"alpha.txt": f"<script>alpha</script> {SECRET}\n"}, when=["Write alpha"]),
        work({"beta.txt": "BETA\n"}, when=["Write beta", in_round(1)]),
        work({"beta.txt": "beta\n"}),
    ]
    set_up_goals(box, {"implement": implement, "quality": [finding, PASS]})
    ids = [box.cli("goals", "add", f"Write {name}").out.strip() for name in ("alpha", "beta")]
    box.cli("goals", "work", "--parallel", 2)
    return ids
