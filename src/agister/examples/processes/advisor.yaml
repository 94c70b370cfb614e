description: Decide a point that an implementer left open, in line with the decisions record.
prompt: advisor
input:
  params:
    question: {description: "a file with the question, or the text itself with --text"}
  values:
    revision: {source: git.revision, rev: HEAD}
    question: {source: file, path: "${param.question}", allow_empty: false}
workspace: {access: read-only, scope: repository, revision: revision}
tools:
  require: [repository.read]
  # Codex reads files through a sandboxed shell, which brings the last four with it.
  allow: [repository.read, repository.search, repository.diff, repository.history.read,
          process.execute, host.read]
timeout: 20m
stale: {no_event: 10m}
output: {format: json, schema: advice}
