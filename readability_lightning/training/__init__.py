"""Everything Lightning: the CLI, the base module, the datamodule and the callbacks."""
