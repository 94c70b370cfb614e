description: DeepSeek Coder on a local Ollama, through Aider, which needs no tool calls and has no shell.
# ollama pull deepseek-coder:latest
runtime: aider
model: openai/deepseek-coder:latest
prices: {input: 0, output: 0}
env: {OPENAI_API_BASE: "http://127.0.0.1:11434/v1", OPENAI_API_KEY: unused}
