"""`python -m qstransformer` is `qst`."""

from qstransformer.app.cli import main

main()
