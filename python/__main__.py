"""What a hosted scheduler's pod runs: `python3 podpool.zip KIND`."""

import os
import runpy
import sys

# Last, so that the user's modules are found, but hide no other.
sys.path.append(os.getcwd())
runpy.run_module(f"podpool.{sys.argv.pop(1)}.scheduler", run_name="__main__")
