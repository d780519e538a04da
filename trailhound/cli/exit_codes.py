"""Converts a command's result, exception or signal into an exit code and one message, with no traceback."""

import contextlib
import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

import click

from trailhound.cli.output.text import print_error
from trailhound.errors import InputError, TrailhoundError

_EXIT_SUCCESS = 0
_EXIT_FAILURE = 1
_EXIT_BAD_INPUT = 2
_EXIT_INCOMPLETE = 3
_EXIT_SIGNAL_BASE = 128
_FIRST_GC_THRESHOLD_OBJECTS = 400_000
"""More than imports create. Those objects are not garbage, and scanning them delays a short command."""
_GC_THRESHOLD_OBJECTS = 20_000
"""Imports and crawls create few reference cycles, so the default threshold collects too often."""
_received_signals: list[int] = []


class IncompleteCrawlError(Exception):
    """Exits with status 3 and no message, after the summary of an incomplete crawl has been printed."""


def run_and_exit(command: Callable[[], object]) -> NoReturn:
    """Run `command`, treating SIGTERM like Ctrl-C, and exit the process with its exit code."""
    _prepare_streams()
    gc.set_threshold(_FIRST_GC_THRESHOLD_OBJECTS)
    gc.callbacks.append(_lower_gc_threshold)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _handle_sigterm)
    exit_code = _run_command(command)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _discard_unwritable_output()
    # Skip garbage collection at interpreter shutdown, which takes longer than many commands do.
    gc.freeze()
    sys.exit(exit_code)


def has_received_sigterm() -> bool:
    """Return whether SIGTERM, and not Ctrl-C, caused the KeyboardInterrupt."""
    return signal.SIGTERM in _received_signals


def _lower_gc_threshold(_phase: str, _statistics: object) -> None:
    gc.set_threshold(_GC_THRESHOLD_OBJECTS)


def _run_command(command: Callable[[], object]) -> int:
    """Run `command`, print any error, and return the exit code."""
    try:
        result = command()
        sys.stdout.flush()
    except KeyboardInterrupt, click.Abort:
        return _EXIT_SIGNAL_BASE + (signal.SIGTERM if has_received_sigterm() else signal.SIGINT)
    except BrokenPipeError:
        return _EXIT_SUCCESS
    except IncompleteCrawlError:
        return _EXIT_INCOMPLETE
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except TrailhoundError as error:
        print_error(str(error))
        return _EXIT_BAD_INPUT if isinstance(error, InputError) else _EXIT_FAILURE
    except Exception as error:
        if os.environ.get("TRAILHOUND_DEBUG"):
            traceback.print_exc()
        print_error(f"{type(error).__name__}: {error} (set TRAILHOUND_DEBUG=1 to see the traceback)")
        return _EXIT_FAILURE
    return result if isinstance(result, int) else _EXIT_SUCCESS


def _handle_sigterm(signal_number: int, frame: FrameType | None) -> None:
    """Call the current SIGINT handler, which cancels the main task while an event loop runs."""
    _received_signals.append(signal_number)
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler):
        handler = signal.default_int_handler
    handler(signal.SIGINT, frame)


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # The next file or socket would otherwise reuse a closed stream's descriptor, which breaks uvloop.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    # A page may contain characters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _discard_unwritable_output() -> None:
    """Redirect a stream that cannot be flushed to the null device, or Python prints an error at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with contextlib.suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
