from agister.record.redact import redacted, redacted_record

__all__ = ["redacted", "redacted_record"]
