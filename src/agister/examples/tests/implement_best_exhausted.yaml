description: If the judge accepts neither try, the run fails and nothing changes.
workflow: implement_best
text: {brief: Say hello.}
script:
  best/1/a: [{write: {hello.txt: bye}}]
  best/1/b: [{write: {hello.txt: farewell}}]
  best/_judge: [{answer: {winner: none, reason: Neither says hello.}}]
expect:
  status: failed
  error: exhausted
  files: {hello.txt: null}
