description: Codex, with your own login and default model.
runtime: codex
# model: gpt-6.3-astra
# effort: high
# Codex reports tokens but no cost. With your model's USD per million tokens, Agister estimates it.
# prices: {input: 8, cached: 0.4, output: 40}  # check these against the current price list
