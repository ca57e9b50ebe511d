# One process for each visible GPU. data.batch_size is per GPU.
trainer:
  strategy: ddp
  devices: auto
