description: A verification to copy to a repository's .agister/verifies/repo.yaml.
# One shell command, run at the worktree's root after the agent's turn. It must pass at HEAD in a
# clean worktree, and change no file that git sees. For example: make lint test
command: echo "Replace this command with the one that tests your repository." >&2; exit 1
timeout: 15m
max_attempts: 3  # a failure goes back to the agent for repair, so at most twice
# env: {CI: "1"}
# protect: ["tests/**", Makefile]  # what the agent may not change to get a pass
# baseline: true  # run it once before the agent starts
