"""Settings and what each runtime can do, resolved into the Plan that check, show and run share."""
