"""The remote cache, which machines share. It is imported only if one is configured."""
