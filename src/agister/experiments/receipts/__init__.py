"""Write the receipt of an attempt, and verify a bundle against its receipts."""
