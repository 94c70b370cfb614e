# The files of `agister demo guards`, beside pages.py and its test.
.gitignore: |
  __pycache__/
AGENTS.md: |
  Use the standard library only. Read `docs/paging.md` before you change `pages.py`.
CLAUDE.md: |
  @AGENTS.md
docs/paging.md: |
  Pages are numbered from 1. An empty list has no pages.
.claude/skills/boundary-tests/SKILL.md: |
  ---
  name: boundary-tests
  description: Test the edges of a range, such as an empty, a full and a last page.
  ---
  Try no items, one item, exactly one page, and one item more.
titles.py: |
  def title(number):
      return f"Page {number}"
test_titles.py: |
  import unittest

  from titles import title


  class TitlesTest(unittest.TestCase):
      def test_title(self):
          self.assertEqual(title(2), "Page 2")
.agister/guards.yaml: |
  route:
    rules:
      paging:
        paths: [pages.py]
        runbooks: [docs/paging.md]
        skills: [boundary-tests]
  impact:
    zones:
      paging:
        paths: [pages.py]
        risk: high
        gates: [git diff --check]
