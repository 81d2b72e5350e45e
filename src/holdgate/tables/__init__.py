"""From files to counts. Rows exist only here and in `splits`."""
