description: Pi. Its primitives are its tools, and Agister keeps the file tools in the worktree.
adapter: pi
contract: pi/1
efforts: ["off", minimal, low, medium, high, xhigh, max]
primitives:
  select: any
  items:
    read: {grants: [repository.read], verified: &verified ["1.10."]}
    ls: {grants: [repository.search], verified: *verified}
    find: {grants: [repository.search], verified: *verified}
    grep: {grants: [repository.search, repository.read], verified: *verified}
    write: {grants: [repository.write], verified: *verified}
    edit: {grants: [repository.write], verified: *verified}
    # The shell is not confined, so it can do whatever its user can.
    bash:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
      verified: *verified
