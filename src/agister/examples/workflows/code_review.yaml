description: Review the changes since a base, uncommitted work included, and rule on each finding.
input:
  params:
    base:
      default: HEAD
      description: where the change starts; HEAD reviews uncommitted work, main a whole branch
    goal:
      default: {text: No goal was stated. Judge the change by what it evidently sets out to do.}
      description: a file that says what the change is for, or the text itself with --text
  values:
    goal: {source: file, path: "${param.goal}"}
    diff: {source: git.diff, base: "${param.base}", omit_generated: true}
if_empty:
  value: diff
  output:
    verdict: revise  # a missing review is not approval
    summary: >-
      Nothing was reviewed, as nothing differs from ${param.base}. If the change is committed, give
      an earlier base.
    items: []
fan_out:
  - {node: correctness, uses: process:review_correctness, agent: default}
  - {node: tests, uses: process:review_tests, agent: default}
  - {node: design, uses: process:review_design, agent: default}
join: {node: judge, uses: process:review_judge, agent: default}
