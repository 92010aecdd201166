"""What several formats need to know of one producer: its folders, its records and its names."""
