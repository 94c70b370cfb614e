description: The judge rules although one reviewer fails.
workflow: code_review
uncommitted: {hello.txt: hello}
script:
  design: [{error: provider}]
  judge: [{answer: {verdict: approve, summary: The design review is missing., items: []}}]
  "*": [{answer: {summary: Nothing found., findings: []}}]
expect:
  steps: {correctness: completed, tests: completed, design: failed, judge: completed}
  output: {verdict: approve}
