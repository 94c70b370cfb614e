description: Implement a brief in the worktree, and pass the repository's verification.
session: resumable
prompt: implement
input:
  instruction: Implement the brief in this worktree.
  params:
    brief: {description: "a file that says what to do, or the text itself with --text"}
    candidate: {default: HEAD, description: the commit to work on; HEAD must be at it}
  values:
    revision: {source: git.revision, rev: "${param.candidate}"}
    brief: {source: file, path: "${param.brief}", allow_empty: false}
workspace: {access: read-write, scope: candidate, revision: revision, clean: true}
tools:
  # Codex runs commands in a sandbox. Claude Code's shell has none, so there process.execute also
  # grants the network and writes anywhere, and every run says so. To take the shell away, remove
  # process.execute from require. To accept it, add what the warning names to allow.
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
