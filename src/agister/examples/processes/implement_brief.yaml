description: Implement a brief that has the goal or step form, and pass the verification.
session: resumable
prompt: implement
input:
  instruction: Implement the brief in this worktree.
  params:
    brief: {description: "a file in the form that `agister brief goal` or `agister brief step` prints"}
    candidate: {default: HEAD, description: the commit to work on; HEAD must be at it}
  values:
    revision: {source: git.revision, rev: "${param.candidate}"}
    brief: {source: file, path: "${param.brief}", form: [goal, step]}
workspace: {access: read-write, scope: candidate, revision: revision, clean: true}
tools:
  # As in processes/implement.yaml, which says what process.execute grants.
  require: [repository.read, repository.write, process.execute]
  allow: [repository.search, repository.diff, repository.history.read, host.read]
env: {PYTHONDONTWRITEBYTECODE: "1"}  # or bytecode that git does not ignore would enter the patch
timeout: 1h
stale:
  no_event: 15m
  tool_command: 20m
  repeated_tool_calls: 8
  recover: {max_resumes: 1}
verify: verify:repo
