description: Implement a brief, then review and fix until no major is left, at most three reviews.
input:
  params:
    brief: {description: "a file that says what to do, or the text itself with --text"}
  values:
    brief: {source: file, path: "${param.brief}", allow_empty: false}
    base: {source: git.revision, rev: HEAD}
steps:
  - {node: implement, uses: process:implement, agent: default, with: {brief: "${value.brief}"}}
  - node: fix
    repeat:
      max: 3
      until: >-
        not any(i.severity == "major" and i.ruling != "reject" for i in steps.review.output.items)
      steps:
        - node: review
          uses: workflow:code_review
          with: {base: "${value.base}", goal: "${value.brief}"}
        # A fix after the last review would go unreviewed.
        - node: revise
          if: >-
            loop.number < 3 and
            any(i.severity == "major" and i.ruling != "reject" for i in steps.review.output.items)
          uses: process:revise
          agent: default
          session: implement
          with:
            findings: >-
              ${[i for i in steps.review.output.items
                 if i.ruling == "fix" or (i.severity == "major" and i.ruling == "defer")]}
output: ${steps.fix.output.last.review}
