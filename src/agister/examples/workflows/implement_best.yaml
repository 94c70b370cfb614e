description: Implement a brief several times, each in its own checkout, and keep the best that passes.
input:
  params:
    brief: {description: "a file that says what to do, or the text itself with --text"}
    count: {default: 1, description: how many tries each of a and b makes}
  values:
    brief: {source: file, path: "${param.brief}", allow_empty: false}
steps:
  - node: best
    best_of:
      # Each try must pass the repository's verification, and is repaired until it does.
      steps:
        - {node: a, uses: process:implement, agent: default, with: {brief: "${value.brief}"}}
        - {node: b, uses: process:implement, agent: default, with: {brief: "${value.brief}"}}
      count: ${param.count}
      max: 4
      verify: verify:repo  # once more, without the ignored files that the agent wrote
      judge: default
      task: ${value.brief}
