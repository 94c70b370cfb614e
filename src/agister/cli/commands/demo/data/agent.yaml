description: The demo's stand-in for a model. Its first fix is wrong on purpose.
runtime: scripted
script:
  implement:
    - delay: 600ms
      write:
        pages.py: |
          """Split a list into pages, numbered from 1."""


          def page_count(items, size):
              return len(items) // size + 1


          def page(items, number, size):
              if not 1 <= number <= page_count(items, size):
                  raise IndexError(f"there is no page {number}")
              return items[(number - 1) * size : number * size]
      answer: page_count now counts one more page.
    - delay: 600ms
      write:
        pages.py: |
          """Split a list into pages, numbered from 1."""


          def page_count(items, size):
              return (len(items) + size - 1) // size


          def page(items, number, size):
              if not 1 <= number <= page_count(items, size):
                  raise IndexError(f"there is no page {number}")
              return items[(number - 1) * size : number * size]
      answer: page_count now rounds up, so a last page counts only when it holds something.
  correctness:
    - delay: 700ms
      answer:
        summary: The count now rounds up, and is right for full, partial and empty input.
        findings:
          - title: A size of 0 divides by zero
            severity: minor
            file: pages.py
            line: 5
            evidence: page_count("ab", 0) raises ZeroDivisionError.
            suggestion: Raise ValueError for a size below 1.
  tests:
    - delay: 500ms
      answer:
        summary: The existing tests cover a full and a partial last page.
        findings:
          - title: No test for an empty list
            severity: minor
            file: test_pages.py
            line: null
            evidence: Nothing pins page_count([], 2) to 0, which the new rounding could break.
            suggestion: Add that case.
  design:
    - delay: 400ms
      answer: {summary: One line changes in the right place., findings: []}
  judge:
    - delay: 500ms
      answer:
        verdict: approve
        summary: The change does what the brief asks, and no major finding is left.
        items:
          - title: No test for an empty list
            severity: minor
            ruling: fix
            file: test_pages.py
            line: null
            reason: The rounding is new, and this is its edge.
            action: Assert that page_count([], 2) is 0.
            raised_by: [tests]
          - title: A size of 0 divides by zero
            severity: minor
            ruling: defer
            file: pages.py
            line: 5
            reason: It did so before this change, and the brief does not cover it.
            action: Validate size once it can come from user input.
            raised_by: [correctness]
