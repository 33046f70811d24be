import pytest
import torch
from helpers import TEXTS
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoModelForSequenceClassification, Trainer, TrainingArguments

from qstransformer import QSTConfig, QSTForSequenceClassification
from qstransformer.training.presets import PAPER, STUDENT

SHAPES = {
    "default": {},
    "student": STUDENT.config,
    "paper": PAPER.config | {"hidden_size": 24, "intermediate_size": 16, "pooled_size": 8},
    "flatten": {"pooling": "flatten"},
}
questions = st.text(min_size=1, max_size=40).map(lambda text: f"问{text}")


def build(vectors, tokenizer, **config):
    torch.manual_seed(0)
    return QSTForSequenceClassification.from_word2vec(vectors, tokenizer, **config).eval()


@pytest.fixture(scope="module", params=SHAPES)
def model(request, vectors, tokenizer):
    return build(vectors, tokenizer, **SHAPES[request.param])


@pytest.fixture
def batch(tokenizer):
    return tokenizer(TEXTS[:6], padding=True, return_tensors="pt")


@given(pairs=st.lists(st.tuples(questions, questions), min_size=1, max_size=4), side=st.sampled_from(["left", "right"]))
def test_batch_padding_and_order_move_no_score(model, tokenizer, pairs, side):
    def scores(some, **padding):
        return model(**tokenizer(some, return_tensors="pt", **padding)).logits.softmax(-1)

    alone = torch.cat([scores([pair]) for pair in pairs])
    assert alone.isfinite().all()
    torch.testing.assert_close(scores(pairs, padding="max_length", padding_side=side), alone, atol=1e-5, rtol=0)
    if model.config.symmetric:
        torch.testing.assert_close(scores([pair[::-1] for pair in pairs], padding=True), alone, atol=1e-5, rtol=0)


def test_saving_keeps_scores_under_both_attentions(model, batch, tmp_path):
    model.save_pretrained(tmp_path)
    for implementation in ("eager", "sdpa"):
        loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path, attn_implementation=implementation)
        torch.testing.assert_close(loaded(**batch).logits, model(**batch).logits)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path)(**batch)[1], model.model(**batch).pooler_output)
    halved = AutoModelForSequenceClassification.from_pretrained(tmp_path, dtype=torch.bfloat16)
    torch.testing.assert_close(halved(**batch).logits.float(), model(**batch).logits, atol=0.1, rtol=0.1)


def test_shapes_follow_the_input_shape_alone(model, batch):
    """Which is what `nn.DataParallel` needs, to gather the parts of a batch."""
    length, config = batch.input_ids.shape[1], model.config
    for row in range(3):
        part = {name: tensor[row : row + 1] for name, tensor in batch.items()}
        output = model(**part, output_hidden_states=True, output_attentions=True, output_alignment=True)
        assert [s.shape for s in output.hidden_states] == [(1, length, config.hidden_size)] * (
            config.num_hidden_layers + 1
        )
        assert {a.shape for a in output.attentions} == {(1, config.num_attention_heads, length, length)}
        assert output.alignment.shape == (1, length, length)
    assert isinstance(model(**batch, return_dict=False), tuple)


def test_a_single_or_empty_question_is_refused(model, tokenizer):
    with pytest.raises(ValueError, match="two questions"):
        model(**tokenizer(["感冒了"], return_tensors="pt"))
    with pytest.raises(ValueError, match="empty"):
        model(**tokenizer(["感冒了"], [" "], return_tensors="pt"))


def test_embeddings_start_from_word2vec_and_can_grow(vectors, tokenizer, batch):
    model = build(vectors, tokenizer, embedding_norm=None)
    row = model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids("感")]
    assert row.tolist() == vectors["感"].tolist()
    before = model(**batch).logits
    assert (
        model.resize_token_embeddings(len(tokenizer) + 3).num_embeddings
        == model.config.vocab_size
        == len(tokenizer) + 3
    )
    torch.testing.assert_close(model(**batch).logits, before)


def test_gradient_accumulation_equals_a_larger_batch(vectors, tokenizer, tmp_path):
    rows = [{**tokenizer(*pair), "label": n % 2} for n, pair in enumerate(TEXTS[:8])]

    def step(size):
        model = build(vectors, tokenizer, embedding_dropout=0, hidden_dropout=0, classifier_dropout=0)
        settings = {"optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0, "max_steps": 1, "save_strategy": "no"}
        arguments = TrainingArguments(
            tmp_path, per_device_train_batch_size=size, gradient_accumulation_steps=8 // size, **settings
        )
        Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
        return model.classifier.weight

    torch.testing.assert_close(step(2), step(8))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"hidden_size": 30}, "multiple"), ({"num_labels": 3}, "must be 2"), ({"format_version": 99}, "Upgrade")],
)
def test_an_impossible_config_is_refused(settings, message):
    with pytest.raises(Exception, match=message):
        QSTConfig(**settings)
