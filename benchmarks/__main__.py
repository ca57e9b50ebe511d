"""Run parts of the benchmark on an idle machine, and print Markdown tables."""

import argparse
import os
import platform
import warnings

import torch
import transformers

from benchmarks import cpu, gpu

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(cpu.PARTS)} (by default, all), or gpu.")
parser.add_argument("--data", help="A folder with commonlit/{train,heldout}.csv and feedback-effectiveness/train.csv.")
parser.add_argument("--run", default="runs/bench", help="The run to score with, which is trained if it is not there.")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--rows", type=int, default=128, help="Excerpts to train on in a round.")
parser.add_argument("--essays", type=int, default=16, help="Essays to train on in a round.")
options = parser.parse_args()
parts = options.parts or list(cpu.PARTS)
if unknown := set(parts) - {*cpu.PARTS, "gpu"}:
    parser.error(f"There is no part {unknown.pop()}.")
if "gpu" in parts and not torch.cuda.is_available():
    parser.error("There is no CUDA device.")
if set(parts) - {"gpu", "features"} and not options.data:
    parser.error("Name the corpora's folder with --data, or DATA= for make.")
options.texts, options.heldout = (f"{options.data}/commonlit/{name}.csv" for name in ("train", "heldout"))
options.spans = f"{options.data}/feedback-effectiveness/train.csv"

warnings.simplefilter("ignore")
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
device = torch.cuda.get_device_name() if "gpu" in parts else f"{os.cpu_count()} cores, {platform.machine()}"
print(f"{device}; torch {torch.__version__}, transformers {transformers.__version__}. Medians and ranges.")
for part in parts:
    if part == "gpu":
        gpu.run(options.rounds)
    else:
        cpu.PARTS[part](options)
