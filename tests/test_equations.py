"""The `paper` preset against a plain NumPy reading of the paper's equations, one question at a time."""

import numpy as np
import pytest
import torch
from scipy.special import softmax

from qstransformer import QSTConfig, QSTForSequenceClassification
from qstransformer.training.presets import PAPER

A_IDS, B_IDS = [5, 6, 7, 2], [8, 5, 9, 10, 11, 2]


def close(ours, expected):
    np.testing.assert_allclose(ours.detach().numpy(), expected, atol=2e-4, rtol=1e-4)


def positions(length, width):  # [6, 7]
    return np.array(
        [
            [(np.cos if i % 2 else np.sin)(p / 10000 ** ((i - i % 2) / width)) for i in range(width)]
            for p in range(length)
        ]
    )


def layer_norm(x, weights, name):
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return normal * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def linear(x, weights, name):
    return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)


def encoder_layer(g, weights, name, heads):
    q, k, v = (np.split(linear(g, weights, f"{name}.attention.{p}"), heads, axis=1) for p in ("query", "key", "value"))
    z = [softmax(q[h] @ k[h].T / np.sqrt(g.shape[1] / heads), axis=1) @ v[h] for h in range(heads)]  # [8, 9]
    z = linear(np.hstack(z), weights, f"{name}.attention.output")  # [10]
    normed = layer_norm(g + z, weights, f"{name}.attention_norm")  # [11]
    hidden = np.maximum(linear(normed, weights, f"{name}.feed_forward.0"), 0)
    return layer_norm(normed + linear(hidden, weights, f"{name}.feed_forward.2"), weights, f"{name}.feed_forward_norm")


@pytest.mark.parametrize("interactive", [True, False])
def test_each_stage_follows_its_equation(interactive):
    torch.manual_seed(0)
    settings = PAPER.config | {"interactive_attention": interactive, "embedding_norm": 2, "l2_penalty": 1e-4}
    config = QSTConfig(vocab_size=12, embedding_size=300, max_position_embeddings=33, **settings)
    model = QSTForSequenceClassification(config).eval()
    for weight in model.parameters():  # so that no bias is zero and no gain is one
        weight.data += 0.02 * torch.randn_like(weight)
    weights = {name: weight.double().numpy() for name, weight in model.state_dict().items()}
    inputs = {"input_ids": torch.tensor([A_IDS + B_IDS]), "token_type_ids": torch.tensor([[0] * 4 + [1] * 6])}
    output = model(**inputs, labels=torch.tensor([1]), output_hidden_states=True, output_alignment=True)

    a, b = (weights["model.embeddings.weight"][ids] for ids in (A_IDS, B_IDS))
    e = a @ b.T  # [1]
    c, f = (softmax(e, axis=1) @ b, softmax(e, axis=0).T @ a) if interactive else (a, b)  # [2, 3]
    if interactive:
        close(output.alignment[0, :4, 4:], softmax(e, axis=1))
        close(output.alignment[0, 4:, :4], softmax(e, axis=0).T)
    states = [joined + positions(*joined.shape) for joined in (np.hstack([a, c]), np.hstack([b, f]))]  # [4, 5]
    close(output.hidden_states[0][0], np.vstack(states))
    for number in range(config.num_hidden_layers):
        states = [encoder_layer(g, weights, f"model.layers.{number}", heads=6) for g in states]
        close(output.hidden_states[number + 1][0], np.vstack(states))

    x_a, x_b = (linear(np.hstack([t.max(0), t.mean(0)]), weights, "model.fusion.dense") for t in states)
    u = np.hstack([x_a, x_b, x_a - x_b, x_a * x_b])  # [14]
    close(model.model(**inputs).pooler_output[0], u)
    hidden = np.maximum(linear(u, weights, "pre_classifier"), 0)  # [15]
    probabilities = softmax(linear(hidden, weights, "classifier"))  # [16]
    assert hidden.shape == (300,)
    close(output.logits.softmax(-1)[0], probabilities)
    close(output.loss, -np.log(probabilities[1]) + 1e-4 * sum((w**2).sum() for w in weights.values()))  # [18]
