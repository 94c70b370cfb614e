workflow: advisor_claude
text: {question: "Tabs or spaces?"}
script:
  advisor: [{answer: {title: Spaces, decision: Use spaces., reason: The code does., conflict: null}}]
expect:
  output: {decision: Use spaces.}
