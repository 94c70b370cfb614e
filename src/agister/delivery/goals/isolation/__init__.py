"""Keep a goal's set-up and check apart from the user's checkout and git configuration."""
