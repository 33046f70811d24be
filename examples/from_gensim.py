"""From gensim vectors to a new model: `python from_gensim.py PAIRS.csv OUTPUT_DIR`.

`accelerate launch` runs it on several processes. One worker and one seed give each of them the same vectors.
"""

import sys

import torch
from datasets import load_dataset
from gensim.models import Word2Vec
from transformers import Trainer, TrainingArguments

from qstransformer import QSTForSequenceClassification, QSTTokenizer

pairs_file, output_dir = sys.argv[1:]
arguments = TrainingArguments(
    output_dir, num_train_epochs=10, learning_rate=1e-3, save_strategy="no", use_cpu=not torch.cuda.is_available()
)
with arguments.main_process_first():
    pairs = load_dataset("csv", data_files=pairs_file, split="train")

sentences = QSTTokenizer.split([*pairs["query1"], *pairs["query2"]])
vectors = Word2Vec(sentences, vector_size=64, sg=1, min_count=1, epochs=20, workers=1, seed=1).wv
tokenizer = QSTTokenizer.from_word2vec(vectors)
model = QSTForSequenceClassification.from_word2vec(vectors, tokenizer, num_hidden_layers=1)

pairs = pairs.map(lambda rows: tokenizer(rows["query1"], rows["query2"]), batched=True, keep_in_memory=True)
trainer = Trainer(model, arguments, train_dataset=pairs, processing_class=tokenizer)
trainer.train()
trainer.save_model()
