description: The file that fails verification is taken back, and the others stay migrated.
workflow: migrate
params: {files: git ls-files}
text: {brief: Change old to new.}
files: {a.txt: old, b.txt: old, c.txt: old}
script:
  each/1/change: [{write: {a.txt: new}}]
  each/2/change: [{write: {b.txt: broken, extra.txt: broken}}, {answer: Stuck.}, {answer: Stuck.}]
  each/3/change: [{write: {c.txt: new}}]
verifications:
  each/2/change: [fail]
expect:
  output: {migrated: [a.txt, c.txt], failed: [{file: b.txt}]}
  files: {a.txt: new, b.txt: old, c.txt: new, extra.txt: null}
