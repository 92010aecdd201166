"""Curves out of whatever a training printed.

`numbers` splits text into numbers and the shapes of lines. `grammar` reads each shape once, to a `Layout`.
`records` gathers the numbers by layout, `axis` gives each line a step, and `curves` names the results.
"""
