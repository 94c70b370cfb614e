"""Named bases of documents, and what earlier councils read, noted and claimed."""
