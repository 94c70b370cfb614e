"""`agister runs fix`: send a review's findings to the implementer."""
