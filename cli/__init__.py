"""The `offgap` command: arguments and printing, nothing else."""
