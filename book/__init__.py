"""The web book's Sphinx settings and extensions. `python run.py book` builds it."""
