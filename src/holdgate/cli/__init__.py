"""The `holdgate` command. Each command imports its workflow when it runs, which keeps the start quick."""

from holdgate.cli.process import main

__all__ = ["main"]
