"""Which format reads a file."""

from viewer.readers.decode import NoCurves
from viewer.readers.formats import FORMATS
from viewer.readers.reader import Reader
from viewer.readers.sample import Sample


def format_of(sample: Sample) -> type[Reader] | None:
    """May raise NoCurves."""
    if sample.is_blank:
        return None
    if sample.rule.pattern and sample.text:
        return next((kind for kind in FORMATS if kind.format == "console"), None)
    return next((kind for kind in FORMATS if kind.recognises(sample)), None)


def is_recognised(sample: Sample) -> bool:
    try:
        return format_of(sample) is not None
    except NoCurves:
        return False
