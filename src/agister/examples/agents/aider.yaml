description: Aider, with your own keys and default model. It cannot run commands.
runtime: aider
# A local model behind an OpenAI-compatible server:
# model: openai/qwen3-coder
# env: {OPENAI_API_BASE: "http://127.0.0.1:8080/v1", OPENAI_API_KEY: unused}
