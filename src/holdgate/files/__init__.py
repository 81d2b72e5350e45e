"""From bytes to batches: formats, delimited text and headers."""
