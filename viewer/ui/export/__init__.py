"""Figures, drawn afresh at their own size and theme."""
