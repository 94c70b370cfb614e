"""Where each CLI keeps the configuration that `inherit` lets in, and how a turn is given it."""
