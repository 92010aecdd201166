"""Ways to read a made-up file, at once or as it grows."""

from pathlib import Path

from tests.logs import read

FIXTURES = Path(__file__).parent / "fixtures"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def points(run):
    return {
        name: list(zip(s.steps.tolist(), s.values.tolist(), strict=True)) for name, s in run.series.items()
    }


def read_one(path, content=None):
    """The only run of a file that must give no problem."""
    (run,), problems = read(path if content is None else write(path, content))
    assert problems == []
    return run


def messages(problems):
    return [problem.message for problem in problems]


def settle(library):
    while library.work():
        pass
    return library.runs()


def state_of(reader):
    """All that a reader holds, in a form that compares NaN as equal."""
    parts = [
        (
            (part.key, part.name, part.step_unit, part.state, repr(part.config), repr(part.summary)),
            {
                (table, name): repr([column.points().steps.tolist(), column.points().values.tolist()])
                for table in ("series", "axes", "system")
                for name, column in getattr(part, table).items()
            },
        )
        for part in reader.parts
    ]
    return parts, messages(reader.problems)


def read_in_pieces(kind, path, content, cuts=()):
    reader = kind(path)
    for end in (*sorted(cuts), len(content)):
        write(path, content[:end])
        while reader.read():
            pass
    return state_of(reader)
