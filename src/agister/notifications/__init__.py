"""Notice what runs do, and tell the inbox and webhooks."""
