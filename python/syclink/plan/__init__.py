"""Makes a plan, with its findings, from records. It opens no file and runs no program."""
