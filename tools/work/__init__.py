"""The learner's own copies of the lessons, in `work/`. `__main__` is the command."""
