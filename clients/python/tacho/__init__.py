"""Records a drive for Tacho, by appending to a drive log that `tacho agent` follows.

with tacho.start(driver="d-17", scenario="junctions") as drive:
    drive.record(seconds, speed=13.9, position=(x, y, z), gear=3)  # on every tick
    drive.end()
    result = drive.wait(10)
"""

from ._drive import Channel, Drive, start
from ._result import Result

__all__ = ["Channel", "Drive", "Result", "start"]
