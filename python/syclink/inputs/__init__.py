"""What a link was given: its files, their device code, and which of it the host link takes."""
