description: Check the reviewers' findings against the code, and rule on each.
prompt: review_judge
input:
  params:
    goal: {description: what the change is for}
    diff: {description: the change}
  values:
    goal: {source: param, name: goal}
    diff: {source: param, name: diff}
    reviews: {source: workflow.collection}
workspace: {access: read-only, scope: candidate}
tools:
  require: [repository.read]
  # Codex reads files through a sandboxed shell, which brings the last four with it.
  allow: [repository.read, repository.search, repository.diff, repository.history.read,
          process.execute, host.read]
timeout: 20m
stale: {no_event: 10m}
output: {format: json, schema: judgement}
