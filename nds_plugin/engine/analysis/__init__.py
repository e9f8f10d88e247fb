"""What a probability map says: patches, marks on them, and points to scout."""
