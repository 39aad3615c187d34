"""Writes made-up perf.data files for the tests of prec --import, and the seeds of its fuzz target."""

import os
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional, Sequence

# The bits of sample_type.
(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER) = (1 << bit for bit in range(17))
CGROUP, WEIGHT_STRUCT = 1 << 21, 1 << 24
USUAL = IP | TID | TIME | ID | PERIOD
# The bits of read_format, and of an attr's flags.
READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP = 1, 2, 4, 8
INHERIT, EXCLUDE_KERNEL, FREQUENCY, SAMPLE_ID_ALL, COMM_EXEC = 1 << 1, 1 << 5, 1 << 10, 1 << 18, 1 << 24
HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
KERNEL_START = 0xffffffff81000000


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def halves(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *(value % 2**32 for value in values))


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text: str) -> bytes:
    return halves(len(padded(text))) + padded(text)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def compressed(data: bytes, aligned: bool) -> bytes:
    """One zstd frame of stored blocks, cut into records at places that fall within the records of the data."""
    blocks = [data[at:at + 1001] for at in range(0, len(data), 1001)]
    parts = [(len(block) << 3).to_bytes(3, "little") + block for block in blocks]
    parts[0] = b"\x28\xb5\x2f\xfd\x00\x58" + parts[0]
    return b"".join(record(83, words(len(part)) + part + bytes(-len(part) % 8)) if aligned else record(81, part)
                    for part in parts)


@dataclass
class Event:
    id: int
    name: Optional[str]
    type: int = HARDWARE
    config: int = 0
    period: int = 1000
    fields: int = USUAL
    read_format: int = READ_ID
    flags: int = SAMPLE_ID_ALL | COMM_EXEC
    register_mask: int = 0

    def attr(self, size: int) -> bytes:
        start = halves(self.type, size) + words(self.config, self.period, self.fields, self.read_format, self.flags)
        return (start + bytes(32) + words(self.register_mask)).ljust(size, b"\0")[:size]


@dataclass
class PerfData:
    attr_size: int = 128
    host: str = "elsewhere"
    release: str = "6.16.0"
    architecture: str = "x86_64"
    command: str = "perf record ./app"
    events: list[Event] = field(default_factory=list)
    features: dict[int, bytes] = field(default_factory=dict)
    data: bytearray = field(default_factory=bytearray)

    def event(self, name: Optional[str], **settings: Any) -> Event:
        self.events.append(Event(100 + len(self.events), name, **settings))
        return self.events[-1]

    def side_band(self, kind: int, body: bytes, time: int, misc: int = USER) -> None:
        """With the time 0, it is a record that perf made up."""
        first = self.events[0]
        event_id = first.id if time else 0
        parts = {TID: 0, TIME: time, ID: event_id, STREAM_ID: event_id, CPU: 0, IDENTIFIER: event_id}
        trailer = words(*(value for bit, value in parts.items() if first.fields & bit))
        self.data += record(kind, body + (trailer if first.flags & SAMPLE_ID_ALL else b""), misc)

    def name(self, pid: int, name: str, time: int = 0, is_exec: bool = False) -> None:
        self.side_band(3, halves(pid, pid) + padded(name), time, 1 << 13 if is_exec else 0)

    def fork(self, parent: int, child: int, time: int = 0) -> None:
        self.side_band(7, halves(child, parent, child, parent) + words(time), time)

    def map(self, pid: int, path: str, start: int, time: int = 0, size: int = 0x100000, offset: int = 0,
            inode: Optional[int] = None, misc: int = USER) -> None:
        identity = b"" if inode is None else words(0, inode, 0, 0)
        self.side_band(1 if inode is None else 10,
                       halves(pid, pid) + words(start, size, offset) + identity + padded(path), time, misc)

    def map_kernel(self, start: int = KERNEL_START) -> None:
        self.map(-1, "[kernel.kallsyms]_text", start, size=0x1000000, offset=start, misc=KERNEL)

    def start(self, pid: int, path: str, time: int = 1, start: int = 0x400000) -> None:
        self.name(pid, os.path.basename(path), time, is_exec=True)
        self.map(pid, path, start, time)

    def sample(self, pid: int, ip: int, time: int, event: Optional[Event] = None, period: int = 1000, mode: int = USER,
               cpu: int = 0, address: int = 0, read: Sequence[int] = (), chain: Sequence[int] = (),
               registers: Sequence[int] = (), stack: bytes = bytes(8), latency: int = 0, source: int = 0,
               cgroup: int = 0) -> None:
        event = event or self.events[0]
        parts = {
            IDENTIFIER: words(event.id), IP: words(ip), TID: halves(pid, pid), TIME: words(time), ADDR: words(address),
            ID: words(event.id), STREAM_ID: words(event.id), CPU: halves(cpu, 0), PERIOD: words(period),
            READ: words(*read), CALLCHAIN: words(len(chain), *chain), RAW: halves(12) + bytes(12),
            BRANCH_STACK: words(1, 1, 2, 3), REGS_USER: words(2 if registers else 0, *registers),
            STACK_USER: words(len(stack)) + stack + words(len(stack)), WEIGHT | WEIGHT_STRUCT: words(latency),
            DATA_SRC: words(source), CGROUP: words(cgroup)}
        self.data += record(9, b"".join(part for bit, part in parts.items() if event.fields & bit), mode)

    def end_round(self) -> None:
        self.data += record(68, b"")

    def build_id(self, path: str, digits: str) -> None:
        """As an old perf lists it: padded with zeros, and without its size."""
        entry = record(67, halves(-1) + bytes.fromhex(digits).ljust(24, b"\0") + padded(path), USER)
        self.features[2] = self.features.get(2, b"") + entry

    def pmus(self, **types: int) -> None:
        self.features[16] = halves(len(types)) + b"".join(halves(kind) + string(name) for name, kind in types.items())

    def all_features(self) -> dict[int, bytes]:
        names = b"".join(event.attr(self.attr_size) + halves(1) + string(event.name or "") + words(event.id)
                         for event in self.events)
        command = self.command.split()
        usual = {3: string(self.host), 4: string(self.release), 5: string("9.9"), 6: string(self.architecture),
                 7: halves(8, 6), 8: string("Made-up CPU"), 11: halves(len(command)) + b"".join(map(string, command)),
                 12: halves(len(self.events), self.attr_size) + names}
        return dict(sorted({**usual, **self.features}.items()))

    def as_file(self, is_finished: bool = True) -> bytes:
        features = self.all_features()
        ids = words(*(event.id for event in self.events))
        attrs = b"".join(event.attr(self.attr_size) + words(104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data_at = 104 + len(ids) + len(attrs)
        header = b"PERFILE2" + words(104, self.attr_size + 16, 104 + len(ids), len(attrs), data_at,
                                     len(self.data) if is_finished else 0, 0, 0)
        start = header + sum(1 << bit for bit in features).to_bytes(32, "little") + ids + attrs + self.data
        table, at = b"", len(start) + 16 * len(features)
        for contents in features.values():
            table += words(at, len(contents))
            at += len(contents)
        return start + (table + b"".join(features.values()) if is_finished else b"")

    def as_pipe(self, has_features: bool = True) -> bytes:
        attrs = b"".join(record(64, event.attr(self.attr_size) + words(event.id)) for event in self.events)
        features = b"".join(record(80, words(bit) + contents) for bit, contents in self.all_features().items())
        return b"PERFILE2" + words(16) + attrs + (features if has_features else b"") + self.data

    def write(self, path: str = "perf.data") -> None:
        Path(path).write_bytes(self.as_file())
