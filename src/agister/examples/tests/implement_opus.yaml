workflow: implement_opus
text:
  brief: |
    ## Goal

    Say hello.

    ## Done when

    hello.txt holds the word hello.
script:
  implement: [{answer: Added hello.txt., write: {hello.txt: hello}}]
expect:
  output: Added hello.txt.
  files: {hello.txt: hello}
