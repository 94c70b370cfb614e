"""Review a pull request from a forge, and post the result there."""
