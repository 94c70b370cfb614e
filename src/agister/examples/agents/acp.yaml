description: Any Agent Client Protocol agent; here OpenCode, with your own login and default model.
runtime: acp
command: [opencode, acp]
# The plan holds only for what the agent asks about, so tell it to ask.
env:
  OPENCODE_PERMISSION: '{"edit": "ask", "bash": "ask", "webfetch": "ask", "websearch": "ask", "task": "deny"}'
  OPENCODE_DISABLE_PROJECT_CONFIG: "1"  # or a repository's opencode.json could stop the asking
# model: provider/model
# effort: high
