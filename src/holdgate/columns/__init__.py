"""Which column plays which part, and which classes the columns speak of."""
