"""The logger's process: it turns the daemon's feed into MCAP files."""

import json
import os
import struct
import time
from pathlib import Path
from typing import Any

from mcap.writer import CompressionType, Writer

from controller.logs import layout
from controller.logs.feed import Kind, announce, batches, give_up

PAUSE_S = 0.06
_TIME_AT = 8  # of the board's clock, in a packed tick


class LogFile:
    """Chunks are left uncompressed, so that a file cut anywhere keeps all its whole records."""

    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        self._layout = layout.Layout.of(header)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb")
        self._mcap = Writer(self._file, compression=CompressionType.NONE)
        self._mcap.start(profile="ros2", library="swingup")
        self._mcap.add_metadata(layout.METADATA_NAME, {k: json.dumps(v) for k, v in header.items()})
        for topic, name, schema in (
            (layout.TICK_TOPIC, "Tick", self._layout.schema),
            (layout.EVENT_TOPIC, "Event", layout.EVENT_SCHEMA),
        ):
            schema_id = self._mcap.register_schema(
                f"swingup/msg/{name}", "ros2msg", schema.encode()
            )
            self._mcap.register_channel(topic, "cdr", schema_id, {"offered_qos_profiles": ""})
        self._stamp_ns = time.time_ns()
        self._origin_ns: int | None = None
        try:
            self.flush()
        except OSError:
            path.unlink()
            raise

    def add_ticks(self, records: bytes) -> None:
        """Stamps follow the board's clock from the wall time of the first, and never go back."""
        size = self._layout.record.size
        for at in range(0, len(records), size):
            board_ns = round(struct.unpack_from("<d", records, at + _TIME_AT)[0] * 1e9)
            if self._origin_ns is None or self._origin_ns + board_ns < self._stamp_ns:
                self._origin_ns = max(time.time_ns(), self._stamp_ns) - board_ns
            self._stamp_ns = self._origin_ns + board_ns
            self._add(layout.TICK_CHANNEL, records[at : at + size])

    def add_event(self, body: bytes) -> None:
        self._add(layout.EVENT_CHANNEL, body)

    def add_policy(self, data: bytes) -> None:
        self.flush()  # an attachment would overtake the ticks of an open chunk
        stamp = self._stamp_ns
        self._mcap.add_attachment(stamp, stamp, layout.POLICY_NAME, "application/zip", data)

    def _add(self, channel: int, body: bytes) -> None:
        self._mcap.add_message(channel, self._stamp_ns, layout.CDR_HEADER + body, self._stamp_ns)

    def flush(self) -> None:
        self._mcap.flush()

    def close(self) -> None:
        self._mcap.finish()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()


def main() -> None:
    file: LogFile | None = None
    path = Path()
    try:
        for batch in batches(PAUSE_S):
            for kind, payload in batch:
                if kind == Kind.HEADER:
                    order, first = json.loads(payload), file is None
                    if file:
                        file.close()
                    file = LogFile(path := Path(order["path"]), order["header"])
                    for expired in order["delete"]:
                        Path(expired).unlink(missing_ok=True)
                    if first:
                        announce()
                elif file and kind == Kind.TICKS:
                    file.add_ticks(payload)
                elif file and kind == Kind.EVENT:
                    file.add_event(payload)
                elif file and kind == Kind.POLICY:
                    file.add_policy(payload)
                elif file and kind == Kind.SYNC:
                    file.flush()
                    announce()
            if file:
                file.flush()
        if file:
            file.close()
    except OSError as error:
        give_up(f"Can't write the log {path}: {error.strerror}. Make room, or use another --log.")


if __name__ == "__main__":
    main()
