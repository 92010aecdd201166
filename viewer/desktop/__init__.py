"""Living on a desktop: the menu entry, one window for all opens, the log, and the system's libraries."""
