description: A major finding that outlasts three reviews fails the run.
workflow: implement_reviewed
text: {brief: Say hello.}
script:
  implement: [{answer: Done., write: {hello.txt: helo}}]
  "*/revise": [{answer: It looks right to me.}]
  "*/judge":
    - answer:
        verdict: revise
        summary: One major.
        items:
          - {title: Misspelt, severity: major, ruling: fix, file: hello.txt, reason: It says helo.,
             action: Spell it right., raised_by: [correctness]}
  "*/review/*": [{answer: {summary: Read it., findings: []}}]
expect:
  status: failed
  error: exhausted
  steps: {fix/2/revise: completed, fix/3/review: completed, fix/3/revise: skipped}
