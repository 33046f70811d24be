"""Word2vec, presets, added pairs, distillation and the `Trainer` wiring."""
