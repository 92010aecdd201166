"""What CSV, JSON lines and plain JSON share: rows in, curves out."""
