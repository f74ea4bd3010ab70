"""Turns a simulator's calls into the lines of a drive log."""

from __future__ import annotations

import atexit
import dataclasses
import json
import math
import os
import re
import threading
from time import time as unix_seconds
from typing import Any, Iterable, Literal, Mapping, SupportsFloat, Union

from ._names import checked_id, default_folder, new_id, random_name
from ._result import Result
from ._stamper import Stamper
from ._writer import Writer

Value = Union[SupportsFloat, str, Iterable[SupportsFloat], None]

_LONGEST_DRIVE = 7 * 24 * 3600
_SURROGATE = re.compile("[\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


@dataclasses.dataclass(frozen=True)
class Channel:
    """Declares a channel of your own, or changes a standard one. What is None takes its default."""

    name: str
    unit: str | None = None
    tolerance: float | None = None  # how far the curve may be from a sample; 0 is exact
    angle: bool | None = None  # whether it is in degrees that wrap round
    rest: bool | None = None  # whether the curve is exactly 0 wherever the samples stay at 0
    min: float | None = None
    max: float | None = None


def start(
    *,
    id: str | None = None,
    name: str | None = None,
    driver: str | None = None,
    scenario: str | None = None,
    rig: str | None = None,
    metadata: Mapping[str, object] | None = None,
    reports: Iterable[str] | None = None,
    fork: tuple[str, float] | None = None,
    frame: Literal["unreal", "unity"] | None = None,
    channels: Iterable[Channel] = (),
    states: Iterable[str] = (),
    folder: str | os.PathLike[str] | None = None,
    buffer_bytes: int = 16 << 20,
    wait_for_room: bool = False,
) -> Drive:
    """Creates a drive's log. Raises OSError if that cannot be done, or if one with this id is there already.

    id: A GUID will do. The default is the date, the time and a random suffix.
    reports: The kinds of mark that this simulator sends when they happen. Only those count as checked.
    fork: A session that this drive continues, and the time in that session from which it does.
    frame: The engine whose units and axes the standard channels are in, if they are not in Tacho's.
    folder: The default is the agent's: $TACHO_LOGS, or else "logs" beside the default spool.
    buffer_bytes: How much may wait for the disk before lines are dropped.
    wait_for_room: Wait for a slow disk instead, as a simulator that outruns real time should.
    """
    if frame not in (None, "unreal", "unity"):
        raise ValueError(f'the frame must be "unreal", "unity" or None, and not {frame!r}')
    session_id = checked_id(id) if id else new_id()
    token = random_name(20)
    own_states = _texts(states)
    session = _given(
        id=session_id,
        drive=token,
        name=name,
        driver=driver,
        scenario=scenario,
        rig=rig,
        metadata=dict(metadata) if metadata else None,
        reports=None if reports is None else _texts(reports),
        fork=_fork(*fork) if fork else None,
    )
    declarations = [_given(**dataclasses.asdict(channel)) for channel in channels]
    first_line = _line(_given(session=session, frame=frame, channels=declarations or None, states=own_states or None))

    path = os.path.abspath(folder or default_folder())
    os.makedirs(path, exist_ok=True)
    writer = Writer(os.path.join(path, session_id), token, first_line, buffer_bytes, wait_for_room)
    return Drive(session_id, writer, own_states)


class Drive:
    """One drive, as `start` returns it. Any thread may call its methods.

    A method that returns False has met trouble, and `error` says what. While the disk is full, recording returns
    False but keeps what fits in the buffer. A line that is dropped is marked on the session, which gets no pass.
    A wrong id, time or value raises ValueError or TypeError.
    """

    def __init__(self, session_id: str, writer: Writer, states: Iterable[str]) -> None:
        self.id = session_id
        self._writer = writer
        self._states = {"turn_signal", *states}
        self._process = os.getpid()
        # The lock keeps the timestamps in the order of their lines. A signal's handler may take it again.
        self._lock = threading.RLock()
        self._stamper = Stamper()
        atexit.register(self.close)

    def __enter__(self) -> Drive:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def error(self) -> str | None:
        """The latest trouble, or None if there has been none."""
        return self._writer.error

    def record(self, time: float, /, **values: Value) -> bool:
        """Records the trainee's channels and states. The time is the simulator's own clock in seconds, from any zero.

        `position` and `direction` take (x, y, z). None, NaN and the infinities are not sampled. It does no I/O.
        """
        return self._queue(time, None, values)

    def add_road_user(
        self,
        id: str,
        name: str | None = None,
        metadata: Mapping[str, object] | None = None,
        parent: str | None = None,
    ) -> bool:
        """Declares another road user, at any time of the drive. A trailer has its lorry as its parent."""
        road_user = _given(
            id=checked_id(id),
            name=name,
            metadata=dict(metadata) if metadata else None,
            parent=checked_id(parent) if parent else None,
        )
        return self._writer.append(_line({"road_user": road_user}))

    def record_road_user(self, time: float, id: str, /, **values: Value) -> bool:
        """Is `record` for another road user, who is in the scene for as long as it has samples."""
        return self._queue(time, checked_id(id), values)

    def mark(self, kind: str, label: str = "") -> bool:
        """Notes a moment, such as a "collision", at the time of the trainee's latest sample."""
        return self._writer.append(_line({"mark": _mark(kind, label)}))

    def mark_at(self, time: float, kind: str, label: str = "", road_user: str | None = None) -> bool:
        """Notes a moment at any time so far. It is the trainee's, unless a road user is named."""
        whose = checked_id(road_user) if road_user else None
        return self._writer.append(_line(_given(time=_checked_time(time), road_user=whose, mark=_mark(kind, label))))

    def end(self, *tags: str) -> bool:
        """Ends the drive. The tag "failed" fails it whatever its score.

        It waits up to 2 s for the last lines to be written, though not synced, so the program may exit in any way
        once it has returned True.
        """
        return self._end_and_wait(tags, interrupted=False)

    def interrupt(self, *tags: str) -> bool:
        """Is `end` for a drive that was given up. It gets no score."""
        return self._end_and_wait(tags, interrupted=True)

    def poll(self) -> Result | None:
        """Returns the result once the agent has written it. It does no I/O, so it can be called on every frame."""
        return self._writer.result

    def wait(self, seconds: float) -> Result | None:
        """Is `poll` for a program that can wait."""
        return self._writer.await_result(seconds)

    def close(self) -> bool:
        """Interrupts a drive that has not ended, and stops looking for its result.

        Returns whether the log is on the disk to its end. It is called at the end of a `with`, and at exit.
        """
        if os.getpid() != self._process:  # the child of a fork has no writer, and must leave the log alone
            return False
        self._queue_end((), interrupted=True)
        on_disk = self._writer.close()
        atexit.unregister(self.close)
        return on_disk

    def _queue(self, time: float, road_user: str | None, values: Mapping[str, Any]) -> bool:
        time = _checked_time(time)
        members: dict[str, object] = {"time": time}
        if road_user:
            members["road_user"] = road_user
        for name, value in values.items():
            if value is None:
                continue
            if name == "gear" and not isinstance(value, str):
                if math.isfinite(value):
                    members[name] = str(int(value))
            elif name in self._states or isinstance(value, str):
                members[name] = str(value)
            elif name in ("position", "direction"):
                for axis, part in zip(("_x", "_y", "_z"), value):
                    if math.isfinite(part):
                        members[name + axis] = float(part)
            elif math.isfinite(value):
                members[name] = float(value)

        with self._lock:
            before = b""
            if not road_user or not self._stamper.started:
                wall = round(unix_seconds(), 6)
                before, stamp = self._stamper.tick(time, wall)
                if stamp:
                    members["timestamp"] = wall
            return self._writer.append(before + _line(members))

    def _end_and_wait(self, tags: Iterable[str], interrupted: bool) -> bool:
        return self._writer.await_end() if self._queue_end(tags, interrupted) else self._writer.not_recording()

    def _queue_end(self, tags: Iterable[str], interrupted: bool) -> bool:
        line = _line(_given(end=True, interrupted=interrupted or None, tags=_texts(tags) or None))
        with self._lock:
            return self._writer.end(self._stamper.stamp_previous() + line)


def _given(**members: object) -> dict[str, object]:
    return {name: value for name, value in members.items() if value is not None}


def _line(members: Mapping[str, object]) -> bytes:
    text = _to_json(members) + "\n"
    try:
        return text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text).encode()


def _texts(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
        raise TypeError(f"want a list of strings, and not {texts!r}")
    return listed


def _mark(kind: str, label: str) -> str:
    return f"{kind}:{label}" if label else kind


def _fork(session_id: str, seconds: float) -> dict[str, object]:
    if not 0 <= seconds <= _LONGEST_DRIVE:
        raise ValueError("the time of a fork must be between 0 and 7 days")
    return {"id": checked_id(session_id), "t_us": round(seconds * 1e6)}


def _checked_time(time: float) -> float:
    if not math.isfinite(time):
        raise ValueError("a time is not a finite number")
    return float(time)
