"""The commands that steer a run, or carry its work on."""
