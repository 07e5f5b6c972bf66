"""What finished files hold, and whether it is enough: `inspect`, `check`, `report` and `diff`."""
