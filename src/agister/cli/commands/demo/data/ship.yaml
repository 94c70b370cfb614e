description: Implement a brief, review it, and ask a person before it ships.
input:
  params:
    brief: {default: task.md, description: a file that says what to do}
  values:
    brief: {source: file, path: "${param.brief}", allow_empty: false}
steps:
  - {node: implement, uses: process:implement, agent: unhurried_script, with: {brief: "${value.brief}"}}
  - {node: review, uses: workflow:code_review, with: {goal: "${value.brief}"}}
  - node: ship
    approve: "The tests pass, and the judge says: ${steps.review.output.verdict}. Ship the fix?"
  - {node: summarise, run: git diff --stat}
output: ${steps.review.output}
