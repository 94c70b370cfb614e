description: Claude Code on Opus, with your own login.
runtime: claude-code
model: opus
# effort: high
