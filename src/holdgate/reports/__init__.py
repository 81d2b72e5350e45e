"""Every report, as a pure function of one outcome."""
