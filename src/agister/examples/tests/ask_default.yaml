workflow: ask_default
params: {question: "Where does it start?"}
script:
  ask: [{answer: In main.py., write: {notes.txt: A reader may not write this.}}]
expect:
  output: In main.py.
  files: {notes.txt: null}
