"""Dividing a data set, and checking that its parts stay apart."""
