from support import drivers
from support.real.agents import say


class Driver(drivers.Driver):
    has_shell = False

    def set_up(self):
        (self.box.bin / "aider").symlink_to(self.cache / "aider/bin/aider")
        self.box.env |= {"OPENAI_API_KEY": "dummy-key", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        self.configure({".aider.conf.yml": f"openai-api-base: {self.server.url}/v1\n"})
        return {"runtime": "aider", "model": "openai/mock"}

    def use_model_that_sees(self):
        self.configure({".aider.model.metadata.json": {"openai/mock": {"supports_vision": True}}})

    def writing(self, path, line, answer):
        return [say(f"{answer}\n\n{path}\n```\n{line}\n```\n")]

    def tokens(self):
        tokens = self.server.tokens
        return tokens | {"input": tokens["input"] + tokens["cached"], "cached": None}
