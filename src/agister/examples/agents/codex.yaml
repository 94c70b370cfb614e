description: Codex, with your own login and default model.
runtime: codex
# model: gpt-5.5
# effort: high
# Codex reports tokens but no cost. With your model's USD per million tokens, Agister estimates it.
# prices: {input: 1.25, cached: 0.125, output: 10}
