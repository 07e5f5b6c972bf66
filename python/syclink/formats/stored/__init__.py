"""The formats that Syclink writes into users' files, and that every later release must read."""
