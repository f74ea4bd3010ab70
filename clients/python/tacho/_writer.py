"""A queue of lines, and the thread that writes them to a log and then waits for the agent's result."""

from __future__ import annotations

import contextlib
import os
import threading
import time

from ._result import Result, read_result

_WRITE_EVERY = 0.2
_SYNC_EVERY = 1.0
_ALIVE_EVERY = 1.0
_RESULT_EVERY = 0.05
_LONGEST_END = 2.0


class Writer:
    def __init__(self, stem: str, drive: str, first_line: bytes, capacity: int, wait_for_room: bool) -> None:
        """Creates the log, writes its first line, and starts the thread."""
        self._path = stem + ".jsonl"
        self._result_path = stem + ".result.json"
        self._drive = drive
        self._capacity = capacity
        self._wait_for_room = wait_for_room

        # The condition guards these.
        self._changed = threading.Condition()
        self._queue = bytearray()
        self._last_lines = b""  # empty until end
        self._lost = 0  # lines that were dropped, and that the log does not tell of yet
        self._hurry = False  # the thread should not wait for its next turn
        self._failing = False  # the last write or sync failed
        self._end_tried = False  # a write has succeeded or failed since end
        self._closing = False
        self.error: str | None = None
        self.result: Result | None = None

        # Once the thread runs, it alone changes these.
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o666)
        self._unwritten = bytearray(first_line)
        self._written = 0
        self._has_end = False  # the last line has left the queue
        self._on_disk = False  # the last line is synced

        self._thread = threading.Thread(target=self._run, name="tacho", daemon=True)
        try:
            with contextlib.suppress(FileNotFoundError):
                os.remove(self._result_path)
            self._write_out()
            self._thread.start()
        except (OSError, RuntimeError):
            os.close(self._file)
            os.remove(self._path)
            raise

    def append(self, lines: bytes) -> bool:
        """Queues whole lines. Returns False if they were dropped, or if the disk is failing."""
        with self._changed:
            most_queued = self._capacity - len(lines)
            while self._wait_for_room and len(self._queue) > most_queued >= 0 and not self._is_stuck():
                self._wake()
                self._changed.wait()
            if self._last_lines:
                return self.not_recording()
            # Once a line is dropped, so are the rest until the queue is taken. That makes one hole, and not many.
            if self._lost or len(self._queue) > most_queued:
                if not self._lost and not self._failing:
                    self.error = f"lines were dropped, since {self._path} is not written fast enough"
                self._lost += 1
                return False
            self._queue += lines
            if not self._hurry and len(self._queue) > self._capacity // 4:
                self._wake()
            return not self._failing

    def end(self, last_lines: bytes) -> bool:
        """Queues the last lines, for which there is always room. Returns False if the drive had ended."""
        with self._changed:
            if self._last_lines:
                return False
            self._last_lines = last_lines
            self._wake()
            return True

    def not_recording(self) -> bool:
        """Notes that a call came after the end, and returns False."""
        with self._changed:
            self.error = self.error or "no drive is being recorded"
            return False

    def await_end(self) -> bool:
        """Waits until the system has the last line, or the disk has refused it."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._end_tried, _LONGEST_END) and not self._failing:
                self.error = f"{self._path} is slow to write, and does not have the drive's end yet"
            return self._end_tried and not self._failing

    def await_result(self, seconds: float) -> Result | None:
        with self._changed:
            self._changed.wait_for(self._is_finished, min(seconds, threading.TIMEOUT_MAX))
            return self.result

    def close(self) -> bool:
        """Stops the thread, after end. Returns whether the log is on the disk to its last line."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()
        return self._on_disk

    def _is_stuck(self) -> bool:
        return self._failing or bool(self._last_lines)

    def _is_finished(self) -> bool:
        return self._closing or self.result is not None

    def _wake(self) -> None:
        self._hurry = True
        self._changed.notify_all()

    def _run(self) -> None:
        self._write_log()
        finished = not self._on_disk
        while not finished:
            result = read_result(self._result_path, self._drive, self._written)
            with self._changed:
                self.result = result
                self._changed.notify_all()
                finished = self._changed.wait_for(self._is_finished, _RESULT_EVERY)

    def _write_log(self) -> None:
        """Runs until the last line is on the disk, or until close finds the disk still failing."""
        wrote_at = time.monotonic()
        synced_at = wrote_at - _SYNC_EVERY
        last_try = False
        while not self._on_disk and not last_try:
            with self._changed:
                self._changed.wait_for(lambda: self._closing or (self._hurry and not self._failing), _WRITE_EVERY)
                last_try = self._closing
            now = time.monotonic()
            before = self._written
            try:
                # What the disk refused goes first. Until it has gone, new lines stay in the queue, which is bounded.
                self._write_out()
                if not self._has_end:
                    self._take_queue()
                if not self._has_end and not self._unwritten and now - wrote_at >= _ALIVE_EVERY:
                    self._unwritten += b"{}\n"
                self._write_out()
                self._report(None)
                if self._has_end or now - synced_at >= _SYNC_EVERY:
                    os.fsync(self._file)
                    synced_at = now
                    self._on_disk = self._has_end
            except OSError as error:
                self._report(f"cannot write {self._path}: {error.strerror}")
            if self._written > before:
                wrote_at = now
        with contextlib.suppress(OSError):  # the sync has said whether the log is safe
            os.close(self._file)

    def _take_queue(self) -> None:
        with self._changed:
            self._unwritten, self._queue = self._queue, bytearray()
            if self._lost:
                self._unwritten += b'{"mark":"tacho.lost:%d lines"}\n' % self._lost
            self._unwritten += self._last_lines
            self._has_end = bool(self._last_lines)
            self._lost = 0
            self._hurry = False
            self._changed.notify_all()

    def _write_out(self) -> None:
        """Writes as much as the disk takes, and keeps the rest, so that no line is torn."""
        while self._unwritten:
            size = os.write(self._file, self._unwritten)
            del self._unwritten[:size]
            self._written += size

    def _report(self, trouble: str | None) -> None:
        with self._changed:
            self._failing = trouble is not None
            self.error = trouble or self.error
            self._end_tried |= self._has_end or (self._failing and bool(self._last_lines))
            self._changed.notify_all()
