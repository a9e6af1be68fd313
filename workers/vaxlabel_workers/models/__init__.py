"""Model folders: what is in them, and the network that they describe."""
