"""`agister guard install`: run the guards from git's hooks, beside those already there."""
