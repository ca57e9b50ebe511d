"""The program of a child process, which `jobs.launch` starts with the path of a job file. It is not for users."""

import sys
from pathlib import Path

from readability_lightning.cli.process import exit_status
from readability_lightning.jobs.launch import read_job

if __name__ == "__main__":
    sys.exit(exit_status(lambda: read_job(Path(sys.argv[1]))()))
