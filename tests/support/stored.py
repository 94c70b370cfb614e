"""Compare what was stored with what is read back."""


def within(stored, read):
    """`read`, less the fields that were added after `stored` was written."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return {key: within(stored[key], read[key]) for key in stored if key in read}
    if isinstance(stored, list) and isinstance(read, list):
        return [within(one, other) for one, other in zip(stored, read, strict=True)]
    return read
