"""Workflow tests: run a workflow in a scratch repository, with scripts in place of agents."""
