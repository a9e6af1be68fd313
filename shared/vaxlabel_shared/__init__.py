"""What every side agrees on: records, labels, cleaning, file formats and the Redis protocol."""
