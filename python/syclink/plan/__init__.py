"""Records to a plan and its findings. Pure: no files and no processes."""
