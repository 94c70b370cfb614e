"""The images of a request: find them, pin them, and give them to the calls."""
