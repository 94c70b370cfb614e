"""Everything that asks git: content ids, patches, cleanliness and holds."""
