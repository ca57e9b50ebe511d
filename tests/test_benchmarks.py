"""The GPU benchmark must work on the day that it meets a GPU."""

import re

from benchmarks import gpu


def test_the_gpu_benchmark_runs_on_a_tiny_shape(capsys):
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    gpu.run(1, steps=1, shapes={"tiny": gpu.SHAPES["roberta-large"] | small | {"vocab_size": 505}})
    speeds = re.findall(r"^\| (.+?) \| (\d+) \(", capsys.readouterr().out, re.MULTILINE)
    assert [name for name, speed in speeds if int(speed)] == [
        "ours",
        "ours with AWP",
        "`Trainer`, stock",
        "`Trainer`, tuned",
    ]
