description: Claude Code, with your own login and default model.
runtime: claude-code
# model: opus
# effort: high
