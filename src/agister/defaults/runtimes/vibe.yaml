description: Mistral Vibe. Its primitives are sets of its tools, and none is confined to the worktree.
adapter: vibe
contract: vibe/1
primitives:
  select: any
  items:
    read: {grants: [repository.read, host.read], verified: &verified ["3.0."]}
    edit:
      grants: [repository.read, repository.write, repository.history.write, host.read, host.write]
      verified: *verified
    shell:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
      verified: *verified
