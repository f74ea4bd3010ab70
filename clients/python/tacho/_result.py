"""The result that the agent writes beside a log."""

from __future__ import annotations

import dataclasses
import json
import os
import sys


@dataclasses.dataclass(frozen=True)
class Result:
    """What became of a drive."""

    id: str = ""
    status: str = ""  # "complete", "interrupted", "refused" or "deleted"
    verdict: str = ""  # "passed" or "failed", or empty if there is no score
    score: float | None = None
    faults: int = 0
    samples: int = 0
    url: str = ""  # the session's page
    error: str = ""  # why it was refused, or what is wrong with its log
    why_no_score: str = ""  # why a drive that was saved has no score


def read_result(path: str, drive: str, log_bytes: int) -> Result | None:
    """Returns the result if there is one, and it is about this drive and all of its log."""
    try:
        with open(path, "rb", opener=_open_shared) as file:
            members = json.loads(file.read())
    except (OSError, ValueError):
        return None
    if not isinstance(members, dict) or not members.get("status"):
        return None
    if (members.get("drive") or drive) != drive or members.get("log_bytes", log_bytes) < log_bytes:
        return None
    known = {field.name for field in dataclasses.fields(Result)}
    return Result(**{name: value for name, value in members.items() if name in known})


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = wintypes.HANDLE

    def _open_shared(path: str, flags: int) -> int:
        """Lets others replace or delete the file while it is open, which Python's own open does not."""
        generic_read = wintypes.DWORD(0x80000000)
        share_all = 7
        open_existing = 3
        handle = _create_file(path, generic_read, share_all, None, open_existing, 0, None)
        if handle == wintypes.HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, flags & os.O_NOINHERIT)

else:
    _open_shared = os.open
