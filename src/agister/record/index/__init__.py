"""The SQLite index that finds runs."""
