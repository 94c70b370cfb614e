description: What the reviewers share. Each adds its own lens as guidance.
prompt: review
input:
  params:
    goal: {description: what the change is for}
    diff: {description: the change}
  values:
    goal: {source: param, name: goal}
    diff: {source: param, name: diff}
workspace: {access: read-only, scope: candidate}
tools:
  require: [repository.read]
  # Codex reads files through a sandboxed shell, which brings the last four with it.
  allow: [repository.read, repository.search, repository.diff, repository.history.read,
          process.execute, host.read]
timeout: 20m
stale: {no_event: 10m}
output: {format: json, schema: review}
