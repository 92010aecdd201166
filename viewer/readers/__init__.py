"""Files in, runs out."""
