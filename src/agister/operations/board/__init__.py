"""What a server can do with goals besides deciding: add them, work on them and publish them."""
