# Mixed precision with loss scaling, for older GPUs such as T4 and V100. On a CPU it becomes bf16.
trainer:
  precision: 16-mixed
