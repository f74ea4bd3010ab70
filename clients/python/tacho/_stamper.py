"""Chooses the ticks that get a timestamp, so that straight lines between those follow the simulator's clock."""

from __future__ import annotations

from typing import NamedTuple

_LEAST_WAIT = 0.02
_LONGEST_WAIT = 1.0
_MOST_SLIP = 0.025


class _Moment(NamedTuple):
    time: float
    wall: float


class Stamper:
    def __init__(self) -> None:
        self.started = False
        self._previous = self._stamped = _Moment(0, 0)

    def tick(self, time: float, wall: float) -> tuple[bytes, bool]:
        """Takes a tick. Returns a whole line for the tick before it if that needs one, and whether this one does."""
        if self.started and time <= self._previous.time:
            return b"", False
        now = _Moment(time, wall)
        # The steps of one frame, or of a simulator that outruns real time, come too close to be told apart in a video.
        waited = abs(wall - self._stamped.wall)
        slipped = self.started and waited >= _LEAST_WAIT and (self._slips(self._previous) or self._slips(now))
        line = self.stamp_previous() if slipped else b""
        stamp = not self.started or slipped or waited >= _LONGEST_WAIT
        if stamp:
            self._stamped = now
        self._previous = now
        self.started = True
        return line, stamp

    def stamp_previous(self) -> bytes:
        """Returns a whole line for the latest tick, unless that has its timestamp."""
        if self._previous.time <= self._stamped.time:
            return b""
        self._stamped = self._previous
        return b'{"time":%r,"timestamp":%r}\n' % self._previous

    def _slips(self, moment: _Moment) -> bool:
        return abs((moment.wall - self._stamped.wall) - (moment.time - self._stamped.time)) > _MOST_SLIP
