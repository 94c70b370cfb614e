"""The flags of each command. A module here is imported only when its command is typed."""
