# What `demo --serve` adds to the script of agent.yaml: the passes of implement_reviewed.
fix/1/review/correctness:
  - answer:
      summary: The count rounds up now, but a size that comes from a caller is not checked.
      findings:
        - title: A size of 0 divides by zero
          severity: major
          file: pages.py
          line: 5
          evidence: page_count("ab", 0) raises ZeroDivisionError, and a size of -1 gives 0 pages.
          suggestion: Raise ValueError for a size below 1.
fix/1/review/judge:
  - answer:
      verdict: revise
      summary: The off-by-one is fixed, but a bad size must be refused.
      items:
        - title: A size of 0 divides by zero
          severity: major
          ruling: fix
          file: pages.py
          line: 5
          reason: A negative size silently loses every item.
          action: Raise ValueError for a size below 1.
          raised_by: [correctness]
fix/1/revise:
  - write:
      pages.py: |
        """Split a list into pages, numbered from 1."""


        def page_count(items, size):
            if size < 1:
                raise ValueError(f"a page holds at least 1 item, not {size}")
            return (len(items) + size - 1) // size


        def page(items, number, size):
            if not 1 <= number <= page_count(items, size):
                raise IndexError(f"there is no page {number}")
            return items[(number - 1) * size : number * size]
    answer: page_count now refuses a size below 1.
fix/2/review/correctness:
  - answer: {summary: "The count is right, and a bad size is refused.", findings: []}
fix/2/review/judge:
  - answer:
      verdict: approve
      summary: The major finding is fixed, and only a test is still wanted.
      items:
        - title: No test for an empty list
          severity: minor
          ruling: defer
          file: test_pages.py
          line: null
          reason: The rounding is right for it, so this can follow.
          action: Assert that page_count([], 2) is 0.
          raised_by: [tests]
