description: A major finding is fixed, and the second review is clear.
workflow: implement_reviewed
text: {brief: Say hello.}
script:
  implement: [{answer: Done., write: {hello.txt: helo}}]
  fix/1/review/judge:
    - answer:
        verdict: revise
        summary: One major.
        items:
          - {title: Misspelt, severity: major, ruling: fix, file: hello.txt, reason: It says helo.,
             action: Spell it right., raised_by: [correctness]}
  fix/1/revise: [{answer: Spelt it right., write: {hello.txt: hello}}]
  fix/2/review/judge: [{answer: {verdict: approve, summary: Clear., items: []}}]
  "*/review/*": [{answer: {summary: Read it., findings: []}}]
expect:
  steps: {fix/1/revise: completed, fix/2/revise: skipped, fix/3/review: not run}
  output: {verdict: approve}
  files: {hello.txt: hello}
