workflow: implement_claude
text: {brief: Say hello.}
script:
  implement: [{answer: Added hello.txt., write: {hello.txt: hello}}]
expect:
  output: Added hello.txt.
  files: {hello.txt: hello}
