"""Walking an MCAP file in order, without its summary, as far as its records are whole.

The mcap package's readers drop a chunk that is cut short, and make an object of every message.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from mmap import mmap

from mcap.opcode import Opcode

from hardware.files import LOG_MAGIC

RECORD = struct.Struct("<BQ")
MESSAGE_HEADER_BYTES = 22  # channel, sequence, log time, publish time
_CHUNK = struct.Struct("<QQQIIQ")  # as far as the records, when there is no compression
_CHUNK_OPCODE, _DATA_END_OPCODE = int(Opcode.CHUNK), int(Opcode.DATA_END)

RUN = -1  # in place of an opcode: consecutive messages, with their record headers
DAMAGED = -2  # in place of an opcode: a chunk that fails its checksum


class CompressedError(Exception):
    pass


def run_pattern(channel: int, data_bytes: int) -> re.Pattern[bytes]:
    """Matches consecutive messages of one channel and size."""
    length = MESSAGE_HEADER_BYTES + data_bytes
    start = RECORD.pack(Opcode.MESSAGE, length) + struct.pack("<H", channel)
    return re.compile(b"(?:%s.{%d})++" % (re.escape(start), length - 2), re.DOTALL)


def walk(data: mmap, run: re.Pattern[bytes] | None = None) -> Iterator[tuple[int, int, int]]:
    """Each record's opcode, and where its content starts and ends. Chunks are opened."""
    at, size = len(LOG_MAGIC), len(data)
    while at + RECORD.size <= size:
        if run and (found := run.match(data, at)):
            yield RUN, at, (at := found.end())
            continue
        opcode, length = RECORD.unpack_from(data, at)
        start = at + RECORD.size
        at = start + length
        if opcode == _CHUNK_OPCODE and start + _CHUNK.size <= size:
            *_, checksum, compression, _ = _CHUNK.unpack_from(data, start)
            if compression:
                raise CompressedError
            if at <= size and checksum and zlib.crc32(data[start + _CHUNK.size : at]) != checksum:
                yield DAMAGED, start, at
            else:
                at = start + _CHUNK.size
        elif at > size or not opcode:  # cut short, or zero-filled by a power cut
            return
        else:
            yield opcode, start, at
            if opcode == _DATA_END_OPCODE:
                return
