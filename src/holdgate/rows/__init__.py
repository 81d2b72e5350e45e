"""Validated rows in one schema: contracts, ids and the join, on this machine or a cluster, and fingerprints."""
