"""From counts and rules to a verdict."""
