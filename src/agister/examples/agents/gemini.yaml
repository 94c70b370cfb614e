description: Gemini CLI, with your own login and default model.
runtime: gemini
# model: gemini-2.5-pro
# It reports tokens but no cost. With your model's USD per million tokens, Agister estimates it.
# prices: {input: 1.25, cached: 0.125, output: 10}
