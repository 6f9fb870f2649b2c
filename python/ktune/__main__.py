"""The `ktune` command."""

import os
import signal
import sys

from ktune import _native

COMMAND = os.path.join(os.path.dirname(os.path.abspath(_native.library_path())), "ktune")


def main() -> None:
    # Python ignores these two, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["ktune", *sys.argv[1:]])


if __name__ == "__main__":
    main()
