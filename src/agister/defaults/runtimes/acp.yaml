description: Any Agent Client Protocol agent. Its primitives are the kinds of call it may ask for.
adapter: acp
contract: acp/1
# These decide the answer when the agent asks. Nothing stops what it does without asking.
primitives:
  select: any
  items:
    read: {grants: [repository.read], if_allowed: [host.read]}
    search: {grants: [repository.search, repository.read], if_allowed: [host.read]}
    edit: &writing {grants: [repository.write], if_allowed: [host.write]}
    delete: *writing
    move: *writing
    fetch: {grants: [network]}
    # The shell is not confined, so it can do whatever its user can.
    execute: &everything
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
    # A call of no known kind, such as an MCP server's, could be anything.
    other: *everything
