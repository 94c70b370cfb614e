"""What each agent CLI needs inside a sandbox: its login, its sessions and its model."""
