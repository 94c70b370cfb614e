description: A try that fails verification is out, and the judge chooses between the others.
workflow: implement_best
params: {count: 2}
text: {brief: Say hello.}
script:
  best/1/a: [{write: {hello.txt: helo}}, {answer: Stuck.}, {answer: Stuck.}]
  best/1/b: [{write: {hello.txt: hi, extra.txt: hi}}]
  best/2/a: [{answer: Added hello.txt., write: {hello.txt: "Hello,\nworld.\nHello."}}]
  best/2/b: [{answer: Nothing to do.}]
  best/_judge: [{answer: {winner: best/2/a, reason: It says hello.}}]
verifications:
  best/1/a: [fail]
expect:
  tries: {best/1/a: failed, best/1/b: passed, best/2/a: won, best/2/b: unchanged}
  output: {winner: a, reason: It says hello., output: Added hello.txt.}
  files: {hello.txt: "Hello,\nworld.\nHello.", extra.txt: null}
