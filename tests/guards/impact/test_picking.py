"""Which tests a change picks, and when it picks all."""

from agister.engine.guarding.subject import subject_in
from agister.guards.impact.assess import assess

CART, PRICE, TAX = (f"tests/test_{name}.py" for name in ("cart", "price", "tax"))
PROJECT = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        testpaths = ["tests"]
        python_files = "test_*.py check_*.py"
    """,
    "src/shop/__init__.py": "",
    "src/shop/price.py": "",
    "src/shop/cart.py": "from shop import price\n",
    "src/shop/tax.py": "RATES = 'rates.csv'\n",
    "src/shop/rates.csv": "",
    "src/shop/plugin.py": "",
    "src/shop/test_mode.py": "",
    "src/shop/texts/mail.md": "",
    CART: "import shop.cart\n",
    PRICE: "import shop.price\n",
    TAX: "import shop.tax\n",
    "tests/check_old.py": "import shop.old\n",
    "web/sum.ts": "",
    "web/total.spec.ts": "import './sum'\n",
    "web/node_modules/x/x.test.js": "",
    "lib/mailer.rb": "",
    "lib/unique.rb": "",
    "spec/mailer_spec.rb": "",
    "pkg/a/one.go": "",
    "pkg/a/two_test.go": "",
    "docs/guide.md": "",
}
PICKED = {
    "src/shop/price.py": [CART, PRICE],
    "src/shop/rates.csv": [TAX],
    "src/shop/cart.py src/shop/price.py src/shop/tax.py": [CART, PRICE, TAX],
    "src/shop/old.py": ["tests/check_old.py"],  # deleted
    "src/shop/gone.py src/shop/cart.py": [CART],  # renamed
    "tests/test_gone.py": [],
    PRICE: [PRICE],
    "web/sum.ts": ["web/total.spec.ts"],
    "lib/mailer.rb": ["spec/mailer_spec.rb"],
    "pkg/a/one.go": ["pkg/a/two_test.go"],
    "docs/guide.md docs/requirements.txt README.md ruff.toml .github/workflows/ci.yml": [],
    "tests/__pycache__/a.pyc": [],
}
IN_DOUBT = {
    "dependencies": ("uv.lock", "web/package-lock.json", "requirements-dev.txt", "pyproject.toml"),
    "set-up": ("tests/conftest.py", "web/tsconfig.json", "Makefile", "web/vitest.config.ts"),
    "no test is known": (
        *("src/shop/plugin.py", "src/shop/test_mode.py", "src/shop/texts/mail.md"),
        *("lib/unique.rb", "schema.sql"),
    ),
}


def assessor(box, files):
    box.files(files)
    subject = subject_in(box.repo, box.home)
    return lambda changed: assess(subject, changed.split(), box.notes)


def test_a_change_picks_the_tests_that_use_it_and_a_doubt_picks_all(box):
    impact_of = assessor(box, PROJECT)
    for changed, tests in PICKED.items():
        impact = impact_of(changed)
        assert (impact.tests, impact.why_all) == (tests, []), changed
    for why, paths in IN_DOUBT.items():
        for path in paths:
            impact = impact_of(f"{path} src/shop/tax.py")
            (doubt,) = impact.why_all
            assert why in doubt
            assert doubt.endswith(f": {path}")
            assert impact.all
            assert len(impact.tests) == impact.total_tests == 7
    reason = impact_of("src/shop/price.py").reasons[CART]
    assert (reason.by, reason.through) == ("graph", ["src/shop/cart.py"])
    assert impact_of("src/shop/gone.py").all
    risks = [impact_of(path).risk for path in ("docs/guide.md", "web/sum.ts", "uv.lock")]
    assert risks == ["low", "medium", "high"]


def test_a_test_with_a_computed_import_is_picked_for_code_of_its_language(box):
    loader = "import importlib, os\nimportlib.import_module(os.environ['M'])\n"
    impact_of = assessor(box, PROJECT | {"tests/test_any.py": loader})
    reasons = impact_of("src/shop/tax.py").reasons
    assert {test: each.by for test, each in reasons.items()} == {
        "tests/test_any.py": "doubt",
        TAX: "graph",
    }
    assert impact_of(f"web/sum.ts {TAX}").tests == [TAX, "web/total.spec.ts"]


RULES = """
    impact:
      picks_all: [docs/schema.md]
      untested: [src/shop/texts/]
      not_tests: [check_*.py]
      zones:
        checkout: {paths: [cart.py, plugin.py], risk: high, gates: [make audit], tests: [spec/]}
        taxes: {paths: [tax.py], risk: low, tests: [test_price.py], replace: true}
        stale: {paths: [web/], tests: [e2e/], replace: true}
"""


def test_zones_add_or_replace_tests_and_bring_their_risk_and_gates(box):
    settings = {".agister/guards.yaml": RULES, ".agister/verifies/repo.yaml": "command: make test"}
    impact_of, spec = assessor(box, PROJECT | settings), "spec/mailer_spec.rb"
    for changed, tests in {
        "src/shop/cart.py": [spec, CART],
        "src/shop/price.py": [spec, CART, PRICE],  # the zone imports it
        "src/shop/plugin.py": [spec],
        "src/shop/tax.py": [PRICE],
        "src/shop/texts/mail.md": [],
    }.items():
        assert impact_of(changed).tests == tests, changed
    assert "picks_all" in impact_of("docs/schema.md").why_all[0]
    assert impact_of("web/sum.ts").why_all == ["the tests of zone stale are not there"]
    impact = impact_of("src/shop/tax.py src/shop/cart.py AGENTS.md")
    assert [zone.name for zone in impact.zones] == ["checkout", "instructions", "taxes"]
    assert (impact.risk, impact.total_tests) == ("high", 6)
    assert impact.gates == ["make audit", "agister guard instructions", "make test"]
    (issue,) = impact.issues
    assert (issue.rule, issue.file, issue.line) == ("no-such-tests", ".agister/guards.yaml", 8)
