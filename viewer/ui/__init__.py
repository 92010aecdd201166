"""The window and the exports: the only Qt."""
