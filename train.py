"""Train a QSTransformer: `python train.py --train_file pairs.csv --output_dir out`. The same as `qst train`."""

import sys

from qstransformer.app.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
