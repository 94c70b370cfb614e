description: Devstral on a local Ollama, through OpenCode.
# ollama pull devstral:latest, with OLLAMA_CONTEXT_LENGTH=32768 set for the server
runtime: opencode
model: ollama/devstral:latest
prices: {input: 0, output: 0}
env:
  LOCAL_MODEL_URL: http://127.0.0.1:11434/v1
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_CONFIG_CONTENT: |
    {"enabled_providers": ["ollama"], "provider": {"ollama": {
      "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "{env:LOCAL_MODEL_URL}"},
      "models": {"devstral:latest": {"limit": {"context": 32768, "output": 8192}}}}}}
