"""Checksums of what has been read from a file, to tell later whether the file still starts with it."""

from typing import BinaryIO

from xxhash import xxh3_64_digest

_BLOCK_BYTES = 16 * 1024
_SUM_BYTES = 8
_BLOCKS_PER_READ = 16
_BLOCKS_AT_EACH_END = 4


class Fingerprint:
    """Plain data, so that it can be saved with its reader. A running hash could not."""

    def __init__(self) -> None:
        self._sums = bytearray()
        # What has not filled a block yet.
        self._rest = b""

    def add(self, data: bytes) -> None:
        view = memoryview(data)
        missing = _BLOCK_BYTES - len(self._rest)
        self._rest += view[:missing]
        if len(self._rest) == _BLOCK_BYTES:
            end = len(view) - (len(view) - missing) % _BLOCK_BYTES
            self._sums += xxh3_64_digest(self._rest) + _sums_of(view[missing:end])
            self._rest = bytes(view[end:])

    def matches(self, file: BinaryIO, throughout: bool) -> bool:
        """Unless `throughout`, only both ends are compared, which costs the same for a file of any size."""
        count = len(self._sums) // _SUM_BYTES
        if throughout or count <= 2 * _BLOCKS_AT_EACH_END:
            spans = [(at, min(at + _BLOCKS_PER_READ, count)) for at in range(0, count, _BLOCKS_PER_READ)]
        else:
            spans = [(0, _BLOCKS_AT_EACH_END), (count - _BLOCKS_AT_EACH_END, count)]
        file.seek(count * _BLOCK_BYTES)
        if file.read(len(self._rest)) != self._rest:
            return False
        for first, end in spans:
            file.seek(first * _BLOCK_BYTES)
            found = _sums_of(memoryview(file.read((end - first) * _BLOCK_BYTES)))
            if found != self._sums[first * _SUM_BYTES : end * _SUM_BYTES]:
                return False
        return True


def _sums_of(data: memoryview) -> bytes:
    return b"".join(
        [xxh3_64_digest(data[at : at + _BLOCK_BYTES]) for at in range(0, len(data), _BLOCK_BYTES)]
    )
