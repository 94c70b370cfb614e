description: A local model behind an OpenAI-compatible server, through OpenCode.
runtime: opencode
# The model must be able to call tools. Name it here and under "models" below.
model: local/qwen3-coder
prices: {input: 0, output: 0}
env:
  # Ollama:     ollama pull qwen3-coder, with OLLAMA_CONTEXT_LENGTH=32768 set for the server
  # llama.cpp:  llama-server -m model.gguf --jinja -c 32768, and http://127.0.0.1:8080/v1 here
  LOCAL_MODEL_URL: http://127.0.0.1:11434/v1
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  # "context" is the size that the server was started with.
  OPENCODE_CONFIG_CONTENT: |
    {
      "enabled_providers": ["local"],
      "provider": {
        "local": {
          "npm": "@ai-sdk/openai-compatible",
          "options": {"baseURL": "{env:LOCAL_MODEL_URL}"},
          "models": {
            "qwen3-coder": {
              "limit": {"context": 32768, "output": 8192}
            }
          }
        }
      }
    }
