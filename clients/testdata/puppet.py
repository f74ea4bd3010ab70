"""Makes the calls that a script lists, on the Python client. puppet_test.go describes the script."""

from __future__ import annotations

import locale
import os
import struct
import sys
import threading
import time
from typing import Any, Callable

import tacho


def say(text: str) -> None:
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.flush()


def number(bits: str) -> float:
    return float(struct.unpack(">d", bytes.fromhex(bits))[0])


def until(done: Callable[[], object]) -> None:
    while not done():
        time.sleep(0.01)


def say_result(r: tacho.Result | None) -> None:
    if r is None:
        say("no result")
        return
    score = "none" if r.score is None else round(r.score * 1000)
    say(f"result {r.id}|{r.status}|{r.verdict}|{score}|{r.faults}|{r.samples}|{r.url}|{r.error}")
    say(f"why no score: {r.why_no_score}")


class Puppet:
    """Each method is a call of the script, and returns False if the client did."""

    def __init__(self) -> None:
        self.options: dict[str, Any] = {}
        self.drive: tacho.Drive

    def option(self, name: str, *w: str) -> None:
        if name == "reports":
            self.options[name] = w
        elif name == "state":
            self.options["states"] = w
        elif name == "channel":
            channel = tacho.Channel(w[0], w[1], number(w[2]), False, True, number(w[3]), number(w[4]))
            self.options["channels"] = [channel]
        elif name == "metadata":
            self.options[name] = {"weather": w[0], "car": {"kg": number(w[1])}}
        elif name == "fork":
            self.options[name] = (w[0], number(w[1]))
        elif name == "buffer":
            self.options["buffer_bytes"] = int(number(w[0]))
        elif name == "wait_for_room":
            self.options[name] = True
        else:
            self.options[name] = w[0]

    def start(self) -> None:
        self.drive = tacho.start(**self.options)

    def record(self, who: str, when: str, *w: str) -> bool:
        values: dict[str, Any] = {}
        words = iter(w)
        for name in words:
            if name in ("position", "direction"):
                values[name] = [number(next(words)) for _ in range(3)]
            else:
                values[name] = next(words) if name in ("turn_signal", "seatbelt") else number(next(words))
        if who:
            return self.drive.record_road_user(number(when), who, **values)
        return self.drive.record(number(when), **values)

    def clock(self, when: str) -> bool:
        return self.drive.record(number(when), wall=time.time())

    def road_user(self, id: str, name: str, parent: str, length: str) -> bool:
        return self.drive.add_road_user(id, name, {"length_m": number(length)}, parent)

    def mark(self, kind: str, label: str) -> bool:
        return self.drive.mark(kind, label)

    def mark_at(self, when: str, kind: str, label: str, who: str) -> bool:
        return self.drive.mark_at(number(when), kind, label, who)

    def odd_mark(self) -> bool:
        return self.drive.mark("odd", '"\\\n\x01\0é😀<\ud800>')

    def end(self, *tags: str) -> bool:
        return self.drive.end(*tags)

    def interrupt(self) -> bool:
        return self.drive.interrupt()

    def close(self) -> bool:
        return self.drive.close()

    def id(self) -> None:
        say("id " + self.drive.id)

    def wait(self, seconds: str) -> None:
        say_result(self.drive.wait(number(seconds)))

    def poll(self) -> None:
        until(self.drive.poll)
        say_result(self.drive.poll())

    def threads(self, samples: str) -> None:
        def record(who: str) -> None:
            for i in range(int(number(samples))):
                self.drive.record_road_user(i, who, speed=i)

        threads = [threading.Thread(target=record, args=(f"thread-{n}",)) for n in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def measure(self, ticks: str) -> None:
        ids = [f"car-{n}" for n in range(100)]
        controls: dict[str, Any] = {"throttle": 0.4, "brake": 0, "gear": 3, "turn_signal": "off"}
        for tick in range(int(number(ticks))):
            t = tick / 60
            began = time.perf_counter_ns()
            kept = self.drive.record(
                t, position=(t * 13, t / 7, 0.3), direction=(0.8, 0.6, 0), speed=t / 3, steering=t / 9, **controls
            )
            for who in ids:
                kept &= self.drive.record_road_user(
                    t, who, position=(t * 11, t / 3, 0.3), direction=(0.6, 0.8, 0), speed=t / 7
                )
            took = time.perf_counter_ns() - began
            say(f"tick {took}" if kept else f"trouble: {self.drive.error}")
            time.sleep(1 / 60)

    def fork(self) -> None:
        if sys.platform != "win32":
            if os.fork() == 0:
                sys.exit()
            os.wait()


def main() -> None:
    locale.setlocale(locale.LC_ALL, "German" if sys.platform == "win32" else "de_DE.UTF-8")
    puppet = Puppet()
    others: dict[str, Callable[..., object]] = {
        "say": say,
        "sleep": lambda seconds: time.sleep(number(seconds)),
        "await": lambda path: until(lambda: os.path.exists(path)),
        "exit": sys.exit,
        "halt": lambda: os._exit(0),
    }
    last_trouble = None
    with open("script", encoding="utf-8") as script:
        for line in script:
            name, *words = line.rstrip("\n").split("\t")
            call = others.get(name) or getattr(puppet, name)
            try:
                trouble = puppet.drive.error if call(*words) is False else last_trouble
            except (OSError, ValueError) as error:
                trouble = str(error)
            if trouble != last_trouble:
                last_trouble = trouble
                say(f"trouble: {trouble}")


main()
