description: Aider. Its primitives are its chat modes, and neither has a shell.
adapter: aider
contract: aider/1
efforts: [low, medium, high]
primitives:
  select: one
  items:
    # It follows a tracked symbolic link out of the worktree.
    ask:
      grants: [repository.read, host.read]
      verified: &verified ["0.86."]
    # It writes to whatever path the model names.
    edit:
      grants: [repository.read, repository.write, repository.history.write, host.read, host.write]
      verified: *verified
