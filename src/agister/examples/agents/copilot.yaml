description: GitHub Copilot CLI through ACP, with your own login and default model.
# Install it with `npm install -g @github/copilot`. Tried on a scripted model, but not with a login.
runtime: acp
command: [copilot, --acp, --no-auto-update]
env:
  COPILOT_ALLOW_ALL: "false"  # the plan holds only for what the agent asks about
  # COPILOT_MODEL: gpt-5.4
