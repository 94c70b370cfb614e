"""The event log, its fold into a record, and the store of run folders."""
