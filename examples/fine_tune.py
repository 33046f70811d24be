"""Fine-tune a saved model with stock `Trainer`: `python fine_tune.py MODEL PAIRS.csv OUTPUT_DIR`.

It imports nothing from this project. `accelerate launch` runs it on several processes.
"""

import sys

import torch
from datasets import load_dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

name, pairs_file, output_dir = sys.argv[1:]
arguments = TrainingArguments(output_dir, learning_rate=3e-4, save_strategy="no", use_cpu=not torch.cuda.is_available())
tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=True)
model = AutoModelForSequenceClassification.from_pretrained(name, trust_remote_code=True)
with arguments.main_process_first():
    pairs = load_dataset("csv", data_files=pairs_file, split="train")
    pairs = pairs.map(lambda rows: tokenizer(rows["query1"], rows["query2"]), batched=True)

trainer = Trainer(model, arguments, train_dataset=pairs, processing_class=tokenizer)
trainer.train()
trainer.save_model()
