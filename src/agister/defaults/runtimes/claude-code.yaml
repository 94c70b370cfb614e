description: Claude Code. Its primitives are its tools.
adapter: claude-code
contract: claude-code/1
efforts: [low, medium, high, xhigh, max]
primitives:
  select: any
  items:
    Read: {grants: [repository.read], verified: &verified ["2.1."]}
    Glob: {grants: [repository.search], verified: *verified}
    Grep: {grants: [repository.search, repository.read], verified: *verified}
    Edit: {grants: [repository.write], verified: *verified}
    Write: {grants: [repository.write], verified: *verified}
    NotebookEdit: {grants: [repository.write], verified: *verified}
    WebFetch: {grants: [network], verified: *verified}
    WebSearch: {grants: [network], verified: *verified}
    # The shell is not confined, so it can do whatever its user can.
    Bash:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
      verified: *verified
