"""Score a pair with onnxruntime and tokenizers alone: `python bare_onnx.py MODEL_FOLDER A B`.

Install them with `pip install onnxruntime "tokenizers<1"`.
It suits the default preset and the bundled model. The `paper` preset needs its words segmented first.
Set `ORT_DISABLE_TELEMETRY=1` to keep ONNX Runtime from reporting its use to Microsoft.
"""

import json
import math
import sys
from pathlib import Path

from onnxruntime import InferenceSession
from tokenizers import Tokenizer

folder, questions = Path(sys.argv[1]), sys.argv[2:]
tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
tokenizer.no_padding()
cap = json.loads((folder / "tokenizer_config.json").read_bytes())["question_length"]
tokenizer.enable_truncation(cap + 1)  # each question by itself, with its [SEP]

first, second = (tokenizer.encode(question).ids for question in questions)
feed = {
    "input_ids": [first + second],
    "token_type_ids": [[0] * len(first) + [1] * len(second)],
    "attention_mask": [[1] * len(first + second)],
}
[[[different, similar]]] = InferenceSession(folder / "model.onnx").run(["logits"], feed)
print(1 / (1 + math.exp(different - similar)))
