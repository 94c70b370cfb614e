description: A file that fails verification, or conflicts with an earlier one, is left as it was.
workflow: migrate
params: {files: git ls-files '*.txt', parallel: 3}
text: {brief: Change old to new.}
files: {a.txt: old, b.txt: old, c.txt: old, d.txt: old, index: none}
script:
  together/1/change: [{write: {a.txt: new, index: a}}]
  together/2/change: [{write: {b.txt: broken}}, {answer: Stuck.}, {answer: Stuck.}]
  together/3/change: [{write: {c.txt: new, index: c}}]
  together/4/change: [{write: {d.txt: new}}]
verifications:
  together/2/change: [fail]
expect:
  steps: {each: skipped, merged: completed}
  output:
    migrated: [a.txt, d.txt]
    failed: [{file: b.txt, error: {class: verification}}, {file: c.txt, error: {class: conflict}}]
  files: {a.txt: new, b.txt: old, c.txt: old, d.txt: new, index: a}
