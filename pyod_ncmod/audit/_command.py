"""The ``ncmod`` command. The libraries take seconds to import, so that waits for the flags."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Sequence

from ._cli.options import parse
from ._terminal import complain

_BAD_INPUT = 2
_INTERRUPTED = 130  # as a shell reports Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status.

    That is 0, or 1 for a failed gate or an alarm, or 2 for bad input or a failed write.
    """
    if arguments is None:
        # The libraries make a million objects that live to the end. Searching them for garbage,
        # as they are made and again at the exit, took a quarter of a small check's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        options = parse(arguments)
        if options.command == "watch":
            from ._cli.watch import watch

            return watch(options)
        from ._cli.run import run

        return run(options)
    except (ValueError, TypeError, OSError, ImportError) as error:
        complain(error)
        return _BAD_INPUT
    except MemoryError:
        complain("The table does not fit in memory. Check it in parts.")
        return _BAD_INPUT
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
