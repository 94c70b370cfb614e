"""`agister impact`: assess a change, and run its tests."""
