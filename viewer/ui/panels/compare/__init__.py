"""The Compare tab: a table of the runs, their diff, and a scatter."""

from viewer.ui.panels.compare.page import ComparePage

__all__ = ["ComparePage"]
