"""Ids, and the folder that the agent follows."""

from __future__ import annotations

import functools
import os
import re
import secrets
import sys
import time

_ID = re.compile(r"(?!(con|prn|aux|nul|com[0-9]|lpt[0-9])$)[a-z0-9][a-z0-9_-]{0,63}", re.ASCII | re.IGNORECASE)


def random_name(length: int) -> str:
    return "".join(secrets.choice("abcdefghijklmnopqrstuvwxyz234567") for _ in range(length))


def new_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + random_name(8)


@functools.lru_cache(maxsize=2048)
def checked_id(text: str) -> str:
    """Returns an id in lower case and without braces."""
    bare = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    if not _ID.fullmatch(bare):
        raise ValueError(
            f'the id "{text}" must be 1 to 64 of a-z, 0-9, _ and -, '
            "start with a letter or digit, and not name a Windows device"
        )
    return bare.lower()


def default_folder() -> str:
    if logs := os.environ.get("TACHO_LOGS"):
        return logs
    if spool := os.environ.get("TACHO_SPOOL"):
        return os.path.join(os.path.dirname(os.path.abspath(spool)), "logs")
    home = os.environ.get("HOME")
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA")
    elif sys.platform == "darwin":
        local = home and os.path.join(home, "Library", "Application Support")
    else:
        local = os.environ.get("XDG_STATE_HOME") or (home and os.path.join(home, ".local", "state"))
    if not local:
        raise OSError("there is no default folder for logs, so name one or set TACHO_LOGS")
    return os.path.join(local, "tacho", "logs")
