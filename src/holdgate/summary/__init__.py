"""What metrics see of the rows: parts that add up across batches and machines. NumPy only."""
