description: Gemini CLI. Its primitives are its tools, and its file tools stay in the worktree.
adapter: gemini
contract: gemini/1
primitives:
  select: any
  items:
    read_file: {grants: [repository.read], verified: &verified ["0.72."]}
    list_directory: {grants: [repository.search], verified: *verified}
    glob: {grants: [repository.search], verified: *verified}
    grep_search: {grants: [repository.search, repository.read], verified: *verified}
    write_file: {grants: [repository.write], verified: *verified}
    replace: {grants: [repository.write], verified: *verified}
    web_fetch: {grants: [network], verified: *verified}
    google_web_search: {grants: [network], verified: *verified}
    # The shell is not confined, so it can do whatever its user can.
    run_shell_command:
      grants: [repository.read, repository.search, repository.diff, repository.history.read,
               repository.write, repository.history.write, process.execute, network, host.read,
               host.write]
      verified: *verified
