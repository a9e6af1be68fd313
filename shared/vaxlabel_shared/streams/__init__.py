"""The Redis protocol: producers append, consumers commit, exporters read."""
