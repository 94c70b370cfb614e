"""The pages. They only read: what they change, they change through the API."""
