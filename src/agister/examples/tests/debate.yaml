description: The critic objects once, and then accepts.
workflow: debate
params: {topic: "Tabs or spaces?"}
script:
  draft: [{answer: Tabs.}]
  rounds/1/critic: [{answer: {verdict: object, objections: [YAML forbids tabs.]}}]
  rounds/2/critic: [{answer: {verdict: accept, objections: []}}]
  "*/author": [{answer: Spaces.}]
expect:
  steps: {rounds/1/author: skipped, rounds/2/author: completed, rounds/3/critic: not run}
  output: {answer: Spaces., accepted: true, objections: []}
