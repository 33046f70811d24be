"""The paper's models and experiments. Not installed: run it from a checkout."""
