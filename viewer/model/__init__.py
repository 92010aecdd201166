"""What a run is. Plain data: no files, no Qt."""
