"""The cache that machines share, behind the local one. Imported only where one is set."""
