"""Reading made-up console output."""

from tests.logs import read


def read_text(folder, text, name="train.log"):
    """The one run that a search of the folder finds, with no problem."""
    (folder / name).write_bytes(text.encode())
    runs, problems = read(folder)
    assert (len(runs), problems) == (1, [])
    return runs[0]


def drained(reader):
    while reader.read():
        pass
    return reader


def contents(reader):
    """All that a reader found, in a form that compares NaN as equal."""

    def listed(columns):
        points = {name: column.points() for name, column in columns.items()}
        return {
            name: repr([a if a is None else a.tolist() for a in vars(p).values()])
            for name, p in points.items()
        }

    return [
        (
            listed(p.series),
            listed(p.axes),
            p.roles,
            repr(p.summary),
            p.config,
            p.machine,
            p.state,
            p.step_unit,
        )
        for p in reader.parts
    ]
