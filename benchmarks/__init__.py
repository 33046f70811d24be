"""Speed and quality beside peers. Not installed: run them from a checkout, on an idle machine."""
