"""Keep the set-up and the check of a checkout from using the code of another checkout."""
