description: OpenCode. Its primitives are its permissions, each of which covers a tool or a few.
adapter: opencode
contract: opencode/1
# The names of a model's variants. One that the model lacks has no effect.
efforts: [none, minimal, low, medium, high, xhigh, max]
primitives:
  select: any
  items:
    # These three refuse a path outside the worktree, but follow a symbolic link that leads there.
    read: {grants: [repository.read, host.read], verified: &verified ["1.19."]}
    glob: {grants: [repository.search, host.read], verified: *verified}
    grep: {grants: [repository.search, repository.read, host.read], verified: *verified}
    edit: {grants: [repository.write], verified: *verified}
    webfetch: {grants: [network], verified: *verified}
    # The shell is not confined, so it can do whatever its user can.
    bash:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
      verified: *verified
