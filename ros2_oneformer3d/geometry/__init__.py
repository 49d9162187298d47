"""From points to what the network reads, and from masks to boxes."""
