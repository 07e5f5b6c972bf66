"""Plans a device link from descriptions of its inputs. It opens no file and runs no program."""
