# Mixed precision for GPUs with bfloat16 (Ampere and later).
trainer:
  precision: bf16-mixed
