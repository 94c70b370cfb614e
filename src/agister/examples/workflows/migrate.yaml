description: Change each file that a command lists, verify it, take it back if that fails, and report.
input:
  params:
    brief: {description: "a file that says how to change each file, or the text itself with --text"}
    files: {description: "a shell command that prints one path a line, such as git ls-files '*.py'"}
    parallel:
      default: 1
      description: how many files to change at once; above 1, each in a checkout of its own
  values:
    brief: {source: file, path: "${param.brief}", allow_empty: false}
steps:
  - node: list
    run: eval "$FILES"
    env:
      FILES: ${param.files}
      GIT_CONFIG_PARAMETERS: "'core.quotePath=false'"  # or git would list é as \303\251
  - node: each
    if: f"{param.parallel}" == "1"
    for_each:
      in: "[path for path in steps.list.output.lines if path]"
      steps:
        - node: change
          uses: process:migrate_file
          agent: default
          with: {brief: "${value.brief}", file: "${item}"}
          on_failure: revert
  - node: together
    if: f"{param.parallel}" != "1"
    for_each:
      in: "[path for path in steps.list.output.lines if path]"
      max: ${param.parallel}
      isolate: true
      require: any  # a change that conflicts with an earlier one fails only its own file
      steps:
        - node: change
          uses: process:migrate_file
          agent: default
          with: {brief: "${value.brief}", file: "${item}"}
          on_failure: revert
  # Each change has passed by itself, but not beside the others.
  - node: merged
    if: any(e.status == "completed" for e in steps.together.output or [])
    uses: verify:repo
output:
  migrated: >-
    ${[e.item for e in steps.each.output or steps.together.output or []
       if e.status == "completed"]}
  failed: >-
    ${[{"file": e.item, "error": e.error} for e in steps.each.output or steps.together.output or []
       if e.status != "completed"]}
