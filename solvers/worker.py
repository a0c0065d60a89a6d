"""A long-lived subprocess that runs functions under a hard deadline and a memory cap.

It is started with `subprocess`, so it never imports the user's `__main__` and works from an unguarded script,
a notebook or a Dask worker. Messages are pickled over its standard input and output.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from math import inf
from typing import IO, Any, NamedTuple

import cloudpickle
import psutil

_POLL = 0.02
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_BOOT = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); from optrank.solvers.worker import serve; serve()"
)


class Reply(NamedTuple):
    """How a call `ended`: "returned", "raised", "time_limit", "memory_limit" or "crashed"."""

    ended: str
    value: Any  # what was returned or raised
    message: str
    seconds: float
    peak_memory: int  # bytes


class Worker:
    """Starts its process on first use, and again after a kill or a crash.

    Parameters
    ----------
    preload : sequence of str
        Modules to import before the first call, off its clock.
    threads : int, optional
        For the process's linear algebra.
    """

    def __init__(self, preload: Sequence[str] = (), threads: int | None = None) -> None:
        self.preload, self.threads = tuple(preload), threads
        self._process: subprocess.Popen | None = None
        self._ready = False
        self._inbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, timeout: float = inf) -> bool:
        """Wait for the process to be ready. False if it is still starting when the time is up."""
        if self._process is None or self._process.poll() is not None:
            self._spawn()
        if not self._ready:
            try:
                self._inbox.get(timeout=None if timeout == inf else timeout)
            except queue.Empty:
                return False
            self._ready = True
        return True

    def _spawn(self) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES if self.threads else (), str(self.threads))
        self._errors = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
        self._watched = psutil.Process(self._process.pid)
        self._ready, self._inbox = False, queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._inbox), daemon=True).start()
        self._post(sys.path)
        self._post(self.preload)

    def _post(self, message: object) -> None:
        with suppress(OSError):  # a process that has died is noticed when its output ends
            assert self._process is not None and self._process.stdin is not None
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        on_message: Callable[[Any], object] | None = None,
    ) -> Reply:
        """Run a function in the process, killing it after `time_limit` seconds or above `memory_limit` bytes."""
        request = cloudpickle.dumps((function, arguments))
        self.start()
        try:
            self._errors.truncate(0)
            return self._watch((os.getcwd(), sys.path, request), time_limit, memory_limit or inf, on_message)
        except BaseException:
            self.close()
            raise

    def _watch(self, request: object, limit: float | None, memory_limit: float, on_message: Any) -> Reply:
        process, began, peak = self._process, time.monotonic(), 0
        assert process is not None
        clock = polled = searched = began
        family = [self._watched]
        self._post(request)
        while True:
            try:
                kind, content = self._inbox.get(timeout=_POLL)
            except queue.Empty:
                kind, content = "", None
            now = time.monotonic()
            if kind in ("returned", "raised"):
                value, peak = pickle.loads(content[0]), max(peak, content[1])
                if peak <= memory_limit:
                    message = "" if kind == "returned" else f"{type(value).__name__}: {value}"
                    return Reply(kind, value, message, now - began, peak)
            elif kind == "message" and on_message is not None:
                on_message(pickle.loads(content))
            elif kind == "clock":
                clock, limit = now, limit if content is None else content
            if now - polled >= _POLL:
                if now - searched > 10 * _POLL:  # finding its children means reading every process of the machine
                    searched, family = now, _family(process.pid)
                polled, peak = now, max(peak, _memory(family))
            if kind == "closed":
                ended, message = "crashed", self._last_words(process)
            elif peak > memory_limit:
                ended = "memory_limit"
                message = f"Stopped at {peak / 1e6:.0f} MB, over the limit of {memory_limit / 1e6:.0f} MB."
            elif limit is not None and now - clock > limit:
                ended, message = "time_limit", f"Stopped after {now - clock:.3g} s."
            else:
                continue
            self.close()
            return Reply(ended, None, message, now - began, peak)

    def _last_words(self, process: subprocess.Popen) -> str:
        code = process.wait()
        self._errors.seek(0)
        cause = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
        return f"The process crashed with {cause}. {self._errors.read()[-1000:].decode(errors='replace')}".strip()

    def close(self) -> None:
        """Kill the process and any programs that it has started. Another thread may call this during a call."""
        process, self._process = self._process, None
        if process is not None:
            _kill(process.pid)
            with suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]
            # Freeing many gigabytes takes a moment, which a hard deadline does not have.
            threading.Thread(target=process.wait, daemon=True).start()


def _family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [*process.children(recursive=True), process]
    except psutil.Error:
        return []


def _memory(family: list[psutil.Process]) -> int:
    total = 0
    for process in family:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _kill(pid: int) -> None:
    for process in _family(pid):
        with suppress(psutil.Error):
            process.kill()


def _relay(stream: IO[bytes], inbox: queue.SimpleQueue) -> None:
    with stream, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(stream))
    inbox.put(("closed", None))
    inbox.put(("closed", None))  # one for `start`, and one for the call after it


# The rest runs in the worker's process.

_outbox: IO[bytes] | None = None
_writing = threading.Lock()


def _tell(kind: str, content: object = None) -> None:
    if _outbox is not None:
        with _writing:
            pickle.dump((kind, content), _outbox)
            _outbox.flush()


def send(message: object) -> None:
    """From inside a call, pass something to the caller's `on_message`."""
    _tell("message", cloudpickle.dumps(message))


def restart_clock(time_limit: float | None = None) -> None:
    """From inside a call, count the time limit, or a new one, from now."""
    _tell("clock", time_limit)


def _high_water() -> int:
    """The greatest memory that this process has held, where the system says."""
    with suppress(ImportError):
        from resource import RUSAGE_SELF, getrusage

        return getrusage(RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return 0


def serve() -> None:
    global _outbox
    _outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what solvers print must not get among the messages
    requests: queue.SimpleQueue = queue.SimpleQueue()

    def listen() -> None:
        _relay(sys.stdin.buffer, requests)
        _kill(os.getpid())  # the caller has gone

    threading.Thread(target=listen, daemon=True).start()
    for module in requests.get():
        import_module(module)
    _tell("ready")
    while True:
        folder, sys.path[:], request = requests.get()
        before = _high_water()
        try:
            os.chdir(folder)
            function, arguments = pickle.loads(request)
            kind, value = "returned", cloudpickle.dumps(function(*arguments))
        except BaseException as error:
            kind, value = "raised", _portable(error)
        after = _high_water()
        _tell(kind, (value, after if after > before else psutil.Process().memory_info().rss))
        function = arguments = request = value = b""  # to free them while idle


def _portable(error: BaseException) -> bytes:
    try:
        pickled = cloudpickle.dumps(error)
        pickle.loads(pickled)
    except Exception:
        return pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    return pickled
