description: Plays the agent's script. No model is asked.
adapter: scripted
contract: scripted/1
