"""Which quotations count as found, and which numbers as held."""

import random
import textwrap

from agister.deliverables.numbers import HeldNumbers
from agister.engine.council.citations.in_answers import all_cited
from agister.engine.council.citations.numbers import unsourced_numbers
from agister.engine.council.citations.quotations import Searchable, length_problem

FOUND = [
    ("It is  safe\n\tto\u00a0use here.", "is safe to use"),
    ("It\u2019s \u201cgood enough\u201d now", 'It\'s "good enough"'),
    ('It\'s "good enough" now', "It\u2019s \u201cgood enough\u201d"),
    ("an e\ufb03cient \ufb01rst try", "efficient first try"),
    ("an inter-\n  national rule", "an international rule"),
    ("an inter\u00ad\nnational rule", "an international rule"),
    ("an inter\u00adnational rule", "an international rule"),
    ("an inter-\nnational rule", "an inter-\nnational rule"),
    ("a well-\nknown rule", "a well-known rule"),
    ("pages 10-\n20 say so", "pages 10-20 say"),
    ("un cafe\u0301 au lait", "un caf\u00e9 au lait"),
    ("unsafe to use, yet safe to use", "safe to use"),
    ("margin: -5% in March", "-5% in March"),
    ("Points:\n- one is enough\n- two", "- one is enough"),
    ("pass --dry-run to it", "--dry-run to it"),
    ("It grew by 5. Then it fell.", "It grew by 5"),
    ("队列每分钟\n处理四千个任务。", "每分钟处理四千个"),
    ("if (a[0] * b) { go(); }", "(a[0] * b) { go"),
    ("A **fast** `web` tool for [Node.js](http://n.test).", "A fast web tool for Node.js"),
    ("The limit is 2000 rows", "The *limit* is `2000` rows"),
    ("It is quick.[12] It is small.", "is quick. It is small"),
]
NOT_FOUND = [
    ("It is unsafe to use", "safe to use"),
    ("It is non-compliant with it", "compliant with it"),
    ("It is un-\nsafe to use", "safe to use"),
    ("The queue can\u2019t", "The queue can"),
    ("It is not safe to use", "It is safe to use"),
    ("It grew by 50", "It grew by 5"),
    ("It grew by 5.5", "It grew by 5"),
    ("It grew by 5,000", "It grew by 5"),
    ("It grew by 5%", "It grew by 5"),
    ("just 2.5% of users", "5% of users"),
    ("just .5% of users", "5% of users"),
    ("margin: -5% in March", "5% in March"),
    ("margin: 5% in March", "-5% in March"),
    ("pages 10-\n20 say so", "pages 1020 say"),
    ("about 10\u00b2 jobs", "about 102 jobs"),
    ("they re-sign today", "they resign today"),
    ("they resign today", "they re-sign today"),
    ("it is now here", "it is nowhere"),
    ("sent 5 Mb a second", "sent 5 MB a second"),
    ("No, more jobs fail", "No more jobs fail"),
    ("one thing, and then another", "one thing ... another"),
    ("It is ~~not~~ safe to use", "It is not safe"),
    ("call rows[0](first) now", "call rows0 now"),
    ("it is 2 * 3 * 4 in all", "it is 2 3 4 in all"),
    ("anything at all", "- - - -"),
    ("a " * 50_000, "a " * 200 + "b"),
]


def test_only_layout_and_typography_are_forgiven():
    assert [pair for pair in FOUND if not Searchable(pair[0]).find(pair[1])] == []
    assert [pair for pair in NOT_FOUND if Searchable(pair[0]).find(pair[1])] == []
    assert Searchable("year,jobs,fails\n2024,120,450", is_table=True).find("fails 2024,120")
    assert Searchable("One.\nIt is false that it is safe. Two.").find("it is safe") == (
        *(2, "One. It is false that ", ". Two."),
    )
    assert all(map(length_problem, ["", "the", "it is so", "internationalisation", "a b" * 400]))
    assert not any(map(length_problem, ["TIMEOUT = 30", "每分钟处理四千个"]))


def test_any_passage_is_found_however_it_is_wrapped_and_none_with_a_word_changed():
    draw = random.Random(1)
    words = [draw.choice(["job", "well-known", "4,200", "it's", "(a)"]) for _ in range(300)]
    words = [f"{word} w{at}" for at, word in enumerate(words)]
    for _ in range(30):
        text = Searchable(textwrap.fill(" ".join(words), draw.randint(15, 90)))
        start = draw.randrange(290)
        passage = words[start : start + draw.randint(3, 9)]
        assert text.find(" ".join(passage))
        assert not text.find(" ".join([passage[0], "not", *passage[1:]]))


def test_numbers_are_compared_by_value_and_names_are_no_numbers():
    held = HeldNumbers()
    held.add("In 2024, 4,200 jobs took 1.50 s, 42 percent of $3 million, or 7,5 in Python 3.11.2.")
    held.add("year,jobs,fails\n2023,120,450", is_table=True)
    clean = (
        "# 12. Costs\n\n11. In 2024, 4200 jobs took 1.5s [14] [15, 16]: 42% of $3M, or 3,000,000. "
        "7.5 in 3.11.2, and 450 of 120. C12 has 3 points on SHA-256, `retry(99)`, the 21st, "
        "https://a.test/77 and [a link](https://a.test/88).\n\n{{table:D12:2,13}}\n\n```\n66\n```"
    )
    assert unsourced_numbers(clean, held) == []
    made_up = "# 17 ways\n\n> 420 or 4&#51;% of $3 billion, `55`, 2% and 420.\n\n|a|\n|-|\n|3.11.3|"
    marked = ["17", "420", "43%", "$3 billion", "55", "2%", "3.11.3"]
    assert unsourced_numbers(made_up, held) == marked
    assert [held.holds_cell(cell) for cell in (4200.0, "2023", 5.0, "x")] == [1, 1, 0, 1]


def test_a_scale_needs_its_source_and_no_markup_hides_a_number():
    held = HeldNumbers()
    held.add("2 of 64 KiB, a few million, $7m, 8 to 9 billion, 1,5 Mio. at https://a.test/4555")
    held.add("year,sales ($bn)\n2023,12.5", is_table=True)
    assert unsourced_numbers("64K, $7 million, 8 billion, 1.5 million, $12.5 billion", held) == []
    marked = ["$2 billion", "64 million", "12.5 million", "8123", "4555"]
    text = "$2 billion, 64 million, 12.5 million, `8123 ms` [4555]"
    assert unsourced_numbers(text, held) == marked


def test_each_usual_way_to_quote_is_checked_in_each_part_of_an_answer():
    words = "it never lost a job"
    forms = ["“%s” [1][2]", '"%s" [1, 2]', "“%s” ([1])", "**“%s”** [1]", "«%s» [1]", "> %s. [1]"]
    for form in forms:
        entries = [{"text": f"So:\n\n{form % words}\n\nNext."}]
        for answer in (entries[0], {"sections": entries}, {"answers": entries}):
            assert [(c.source, c.quotation) for c in all_cited(answer)] == [(1, words)], form
    cut = all_cited({"text": "“The default for it … is never 2000” [1]"})
    assert [each.quotation for each in cut] == ["The default for it", "is never 2000"]
    assert all_cited({"text": f"> **Note:** {words} [1]\n\n“{words}” [1](http://a.test)"}) == []
