"""Agister's own cost, measured beside its peers and judged against its targets."""
