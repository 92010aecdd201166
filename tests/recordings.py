"""Made-up recordings, through the real writer."""

from viewer.capture.recording_files import ConsoleRecords, RecordingFiles

START = 1_740_000_000.0


def write_recording(folder, /, samples=(), output=(), events=(), **header):
    """`samples` are (seconds, readings), and `output` is (seconds, stream, bytes), where None is a pause."""
    files = RecordingFiles(folder, {"started": START, "interval": 1.0} | header, bool(output))
    for seconds, readings in samples:
        files.add_readings(START + seconds, readings)
    streams = {}
    for seconds, stream, data in output:
        records = streams.setdefault(stream, ConsoleRecords(stream))
        files.add_console(records.flush() if data is None else records.add(START + seconds, data))
    for event in events:
        files.add_event(event)
    files.close()
    return folder
