description: OpenCode, with your own login and default model.
runtime: opencode
# model: anthropic/claude-sonnet-5-5  # as `opencode models` lists it
# effort: high
