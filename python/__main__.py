"""What a hosted scheduler's pod runs: `python3 podpool.zip KIND`."""

import os
import runpy
import sys

# Last, so that the user's modules are found, but hide no other.
sys.path.append(os.getcwd())
programs = {"dask": "podpool.dask.scheduler", "celery": "podpool.celery"}
runpy.run_module(programs[sys.argv.pop(1)], run_name="__main__")
