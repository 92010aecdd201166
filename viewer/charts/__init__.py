"""What to draw, as numbers. No Qt."""
