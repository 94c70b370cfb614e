"""Further checkouts of the user's repository, and what they need from the user's own."""
