description: Pi, with your own login and default model.
runtime: pi
# model: anthropic/claude-sonnet-5-5
# effort: high
