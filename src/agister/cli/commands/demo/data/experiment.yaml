# The files of `demo experiment`, by path. PYTHON stands for this Python.
repository:
  test_pages.py: |
    import unittest

    from pages import page_count


    class PagesTest(unittest.TestCase):
        def test_a_last_page_that_is_not_full(self):
            self.assertEqual(page_count("abcde", 2), 3)

  .agister/experiments/prompts.yaml: |
    tasks:
      - name: paging
        base: HEAD
        text: {brief: Fix the off-by-one in page_count.}
        grader:
          command: PYTHON check.py
          files: {check.py: graders/check.py}
    variants:
      old: {workflow: fix}
      new: {workflow: fix, settings: try/new-prompts}

  .agister/graders/check.py: |
    import os
    from pathlib import Path

    from pages import page_count

    for items, wanted in [("abcde", 3), ("abcd", 2), ("", 0)]:
        if (found := page_count(items, 2)) != wanted:
            raise SystemExit(f"{len(items)} items make {wanted} pages of two, not {found}")
    # Without a report, code that exits 0 when it is imported would pass.
    report = '<testsuite><testcase name="page_count"/></testsuite>'
    Path(os.environ["AGISTER_JUNIT"]).write_text(report)

  .agister/workflows/fix.yaml: |
    input:
      params:
        brief: {description: what to do}
    steps:
      - node: plan
        ask: "Find the cause: ${param.brief}"
        agent: scripted
      - node: implement
        uses: process:change
        agent: scripted
        with: {plan: "${steps.plan.output}"}

  .agister/processes/change.yaml: |
    session: resumable
    prompt: change
    input:
      params:
        plan: {description: what to change}
      values:
        plan: {source: param, name: plan}
    workspace: {access: read-write}
    tools: {require: [repository.read, repository.write]}
    verify: verify:repo

  .agister/prompts/change.md: |
    Make the tests pass.

  .agister/try/new-prompts/prompts/change.md: |
    Fix the cause. Consider the cases that the tests leave out.

script:
  plan:
    - answer: page_count rounds down.
  implement:
    - when: Make the tests pass.
      write:
        pages.py: |
          def page_count(items, size):
              return len(items) // size + 1
      answer: The tests pass.
    - when: Fix the cause.
      write:
        pages.py: |
          def page_count(items, size):
              return (len(items) + size - 1) // size
      answer: page_count now rounds up.
