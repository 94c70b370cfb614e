description: After three rounds the answer is given with the objections that stand.
workflow: debate
params: {topic: "Tabs or spaces?"}
script:
  "*/critic": [{answer: {verdict: object, objections: [YAML forbids tabs.]}}]
  "*": [{answer: Tabs.}]
expect:
  steps: {rounds/3/author: completed}
  output: {answer: Tabs., accepted: false, objections: [YAML forbids tabs.]}
