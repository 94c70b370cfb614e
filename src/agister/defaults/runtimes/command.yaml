description: Any program. It is granted what the process declares, and nothing enforces that.
adapter: command
contract: command/1
