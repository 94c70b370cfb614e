description: Mistral Vibe, with your own key and default model.
runtime: vibe
# The alias of a model in ~/.vibe/config.toml:
# model: local
