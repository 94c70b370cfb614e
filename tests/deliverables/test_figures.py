"""Tables and charts, drawn by code from a council's datasets."""

import io
import os
import random
import subprocess
from xml.etree import ElementTree

import pytest

from agister.deliverables import charts, tree
from agister.deliverables.charts import Label, drawing_of
from agister.deliverables.datasets import with_figures
from agister.deliverables.formats import export
from agister.deliverables.parse_markdown import blocks_of
from agister.record.council import Dataset
from support.deliverables import council

ODD = "<b>&\\end{picture} #x $_"
ROWS = [["Redis", 1200.0, "4.5%"], [ODD, -300.0, None], ["SQS", 600.0, "9%"]]
JOBS = Dataset(
    id="D1", member="bo", title=f"Jobs {ODD}", columns=["Queue", "Jobs", "Lost"], rows=ROWS
)
YEARS = [[2020.0, 10.0], [2021.0, 30.0], [2022.0, None], [2024.0, 20.0]]
GROWTH = Dataset(id="D2", member="bo", title="Growth", columns=["Year", "Users"], rows=YEARS)
TEXT = "Before {{bar:D1:2}} after.\n\n- {{line:D2}}\n\n{{table:D1}}\n\n`{{bar:D1}}` {{bar:D9}}"


def exported(format):
    return export(council(TEXT, datasets=[JOBS, GROWTH]), format)


def shapes(mark, dataset, kind):
    (chart,) = (b for b in with_figures(blocks_of(mark), [dataset]) if isinstance(b, tree.Chart))
    return [shape for shape in charts.drawing_of(chart).shapes if isinstance(shape, kind)]


def test_bars_and_points_lie_where_their_values_say():
    _, redis, odd, sqs = shapes("{{bar:D1:2}}", JOBS, charts.Box)
    assert redis.width == pytest.approx(2 * sqs.width) == pytest.approx(4 * odd.width)
    assert redis.x == sqs.x == pytest.approx(odd.x + odd.width)
    _, first, second, last = shapes("{{line:D2}}", GROWTH, charts.Box)
    assert last.x - first.x == pytest.approx(4 * (second.x - first.x))
    assert last.y == pytest.approx((first.y + second.y) / 2)
    assert second.y < first.y
    assert sum(line.width > 1 for line in shapes("{{line:D2}}", GROWTH, charts.Line)) == 1  # a gap


def test_any_numbers_are_drawn_within_the_picture():
    rng = random.Random(5)
    for _ in range(60):
        pool = [0.0, 1.0, *(rng.choice((-1, 1)) * 10 ** rng.uniform(-20, 20) for _ in range(2))]
        pool = rng.sample(pool, rng.randint(1, 3))
        rows = [["W" * rng.randint(0, 60), rng.choice(pool)] for _ in range(rng.randint(1, 9))]
        data = Dataset(id="D1", member="bo", title="T", columns=["a", "b"], rows=rows)
        for mark in ("{{bar:D1}}", "{{line:D1}}"):
            for box in shapes(mark, data, charts.Box):
                assert 0 <= box.x <= box.x + box.width <= charts.WIDTH, rows


def test_text_formats_show_values_and_say_what_could_not_be_drawn():
    text = exported("md").decode()
    assert "Before\n\n**Figure 1.** Jobs" in text
    assert "| Redis | 1200 |\n" in text
    assert "| Redis | 1200 | 4.5% |" in text
    assert "| 2022 |  |" in text
    assert "`{{bar:D1}}`\n\n*{{bar:D9}} was not drawn: there is no dataset D9.*" in text
    words = Dataset(id="D1", member="bo", title="T", columns=["a", "b"], rows=[["x", "many"]])
    text = export(council("{{line:D1}}", datasets=[words]), "txt").decode()
    assert "a chart needs columns that hold only numbers" in text
    assert "x  many" in text


def test_html_has_each_chart_inline_with_labels_as_text():
    page = exported("html").decode()
    bars, line = (
        ElementTree.fromstring(f"<svg{p.partition('</svg>')[0]}</svg>")
        for p in page.split("<svg")[1:]
    )
    assert {ODD, "-300", "1200"} <= set(bars.itertext())
    assert {"2020", "2024", "Year"} <= set(line.itertext())


@pytest.mark.slow
def test_pdf_and_docx_hold_the_charts_and_tables():
    import docx
    import pdfplumber

    with pdfplumber.open(io.BytesIO(exported("pdf"))) as pdf:
        text = " ".join(page.extract_text() for page in pdf.pages)
    for words in ("Figure 2. Growth", "2020 2021 2022 2024", "Redis 1200 4.5%"):
        assert words in text
    file = docx.Document(io.BytesIO(exported("docx")))
    assert len(file.inline_shapes) == 2
    assert "2021, 30" in file.element.xpath("//wp:docPr/@descr")[1]
    assert [cell.text for cell in file.tables[0].rows[1].cells] == ["Redis", "1200", "4.5%"]


@pytest.mark.slow
def test_latex_with_charts_compiles(tmp_path):
    (tmp_path / "c.tex").write_bytes(exported("latex"))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "c.tex"]
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, timeout=60, check=False
    )
    assert done.returncode == 0, done.stdout[-2000:]


def test_a_line_keeps_the_order_of_versions_and_sorts_years():
    def axis(*labels):
        rows = [[label, 1000 * at] for at, label in enumerate(labels)]
        data = Dataset(id="D1", member="ana", title="T", columns=["X", "Y"], rows=rows, sources=[])
        _, chart, _ = with_figures(blocks_of("{{line:D1}}"), [data])
        shown = (shape for shape in drawing_of(chart).shapes if isinstance(shape, Label))
        return [each.text for each in sorted(shown) if each.text in labels]

    assert axis("3.9", "3.10", "3.11") == ["3.9", "3.10", "3.11"]
    assert axis("3.9", "3.10") == ["3.9", "3.10"]
    assert axis("2024", "2020", "2022") == ["2020", "2022", "2024"]
