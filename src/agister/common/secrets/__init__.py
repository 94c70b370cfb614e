"""Recognise secrets in text, and redact them."""
