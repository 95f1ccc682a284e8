"""`python -m spirkit` is the `spirkit` command."""

import os
import sys

from spirkit import command_path

if __name__ == "__main__":
    os.execv(command_path(), ["spirkit", *sys.argv[1:]])
