"""Keep a goal's set-up and check from using the code of the user's checkout."""
