description: Codex. Its primitives are its sandbox modes, and each has a shell.
adapter: codex
contract: codex/2
efforts: [none, minimal, low, medium, high, xhigh, max, ultra]
primitives:
  select: one
  items:
    read-only:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               process.execute, host.read]
      # The hosted web search. Commands stay off the network.
      if_allowed: [network]
      verified: &verified ["0.177."]
    workspace-write:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, process.execute, host.read]
      # Here host.write reaches the temp directories only. Without it, a turn has a private one.
      if_allowed: [network, host.write]
      verified: *verified
    danger-full-access:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
      verified: *verified
