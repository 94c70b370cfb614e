"""The commands that verify, export and delete run folders."""
