description: Answer a question about the repository.
session: resumable
prompt: ask
input:
  params:
    question: {description: what you want to know}
  values:
    question: {source: param, name: question, allow_empty: false}
workspace: {access: read-only, scope: repository}
tools:
  require: [repository.read]
  # Codex reads files through a sandboxed shell, which brings the last four with it.
  allow: [repository.read, repository.search, repository.diff, repository.history.read,
          process.execute, host.read]
timeout: 15m
stale: {no_event: 10m}
