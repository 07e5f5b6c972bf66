"""What finished files hold, and whether it is enough: for `inspect` and `check`."""
