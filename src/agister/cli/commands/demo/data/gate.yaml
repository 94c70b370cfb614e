# What the scripted agent does in each run of `agister demo gate`.
# An implementer's run is given by the expression that it writes for page_count.
- (len(items) + 2 * size - 3) // size
- correctness:
    - answer:
        summary: &wrong It is right only for a size of 2.
        findings:
          - title: &title A full last page is followed by an empty one
            severity: major
            file: pages.py
            line: 5
            evidence: &why Three items in pages of three count as two pages. The tests only use a size of 2.
            suggestion: &fix Round up for every size.
  judge:
    - answer:
        verdict: revise
        summary: *wrong
        items:
          - title: *title
            severity: major
            ruling: fix
            file: pages.py
            line: 5
            reason: *why
            action: *fix
            raised_by: [correctness]
  "*": &nothing
    - answer: {summary: Nothing found., findings: []}
- (len(items) + size - 1) // size
- judge:
    - answer: {verdict: approve, summary: It rounds up for every size., items: []}
  "*": *nothing
