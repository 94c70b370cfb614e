description: Apply a migration to one file, and pass the repository's verification.
session: resumable
prompt: migrate_file
input:
  params:
    brief: {description: how to change each file}
    file: {description: the path of this one}
  values:
    brief: {source: param, name: brief, allow_empty: false}
    file: {source: param, name: file}
workspace: {access: read-write, scope: candidate, clean: true}
tools:
  # As in processes/implement.yaml, which says what process.execute grants.
  require: [repository.read, repository.write, process.execute]
  allow: [repository.search, repository.diff, repository.history.read, host.read]
env: {PYTHONDONTWRITEBYTECODE: "1"}  # or bytecode that git does not ignore would enter the patch
timeout: 30m
stale: {no_event: 10m, tool_command: 20m, repeated_tool_calls: 8}
verify: verify:repo
