description: The agent of code_review and of the *_default workflows.
runtime: claude-code
