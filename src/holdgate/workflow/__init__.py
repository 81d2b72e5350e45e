"""What each command does, step by step. This is where files, git and the rules meet."""
