description: Gemini CLI, with your own login and default model.
runtime: gemini
# model: gemini-3.1-pro-preview
# It reports tokens but no cost. With your model's USD per million tokens, Agister estimates it.
# prices: {input: 2, cached: 0.2, output: 12}  # check these against the current price list
