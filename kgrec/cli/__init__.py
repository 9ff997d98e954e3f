"""The command line. Results go to standard output; progress and messages to standard error."""

import gc
import os
import sys
import warnings

from kgrec.errors import KgrecError


def main() -> None:
    from kgrec.cli.app import app
    from kgrec.cli.output import plain

    # torch's threads otherwise spin for milliseconds at each step, which on a busy machine slows training tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    gc.set_threshold(200_000)  # jobs build millions of lasting objects, which the default would scan again and again
    sys.setswitchinterval(0.0005)  # a thread that comes back from a kernel would wait 5 ms for one that writes results
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # whatever the locale, as ids must survive
    warnings.showwarning = lambda message, *where, **more: print(f"warning: {plain(message)}", file=sys.stderr)
    try:
        app()
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        sys.exit("error: there is not enough memory for this; what was stored before is safe")
    except (KgrecError, OSError) as error:
        sys.exit(f"error: {error}")
