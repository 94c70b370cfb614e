description: Act on a review's findings, and pass the repository's verification again.
session: resumable
prompt: revise
input:
  params:
    findings: {description: the judge's items}
  values:
    findings: {source: param, name: findings}
workspace: {access: read-write, scope: candidate, clean: true}
tools:
  # As in processes/implement.yaml, which says what process.execute grants.
  require: [repository.read, repository.write, process.execute]
  allow: [repository.search, repository.diff, repository.history.read, host.read]
env: {PYTHONDONTWRITEBYTECODE: "1"}  # or bytecode that git does not ignore would enter the patch
timeout: 45m
stale: {no_event: 15m, tool_command: 20m, repeated_tool_calls: 8, recover: {max_resumes: 1}}
verify: verify:repo
