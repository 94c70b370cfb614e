"""Durable tasks: a registered experiment, run in the background once a person approves it."""
