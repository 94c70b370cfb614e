"""Tell a check that cannot start from one that fails. No agent should be paid for the first.

Each reason is a clause such as "pytest is not installed, or not on PATH", with no advice.
"""
