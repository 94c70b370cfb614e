"""A council's report: its outline, sections, review and revision."""
