"""Configuration of QSTransformer."""

from typing import Any, Literal

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

try:
    from .text_qst import FORMAT_VERSION, check_format_version
except ImportError:  # installed, and not loaded from a model folder
    from text_qst import FORMAT_VERSION, check_format_version


@strict
class QSTConfig(PreTrainedConfig):
    r"""
    Configuration of a [`QSTModel`]. The defaults give the default preset. Brackets cite the paper's equations.

    Args:
        embedding_size: Width of the Word2vec vectors.
        embedding_norm: `from_word2vec` centres the vectors and scales each to this length. `None` copies them.
        local_context: Mix each token with its two neighbours before the interactive attention.
        interactive_attention: Align each token with the other question [1-3]. Without it, the token stands in for
            its own alignment, so all widths stay the same.
        comparison: `"concatenate"` joins a token a and its alignment c as [a; c] [4, 5]. `"project"` maps
            [a; a - c; a * c] to `hidden_size`, along with whether the other question holds the same token.
        order_features: With `"project"`, also tell each token how far from its own position its alignment lies, and
            how much more often it stands in its own question. These show swapped names, and 60 against 600.
        num_cross_heads: How many of each layer's heads attend to the other question instead of their own.
        norm_first: Normalise before each sublayer, instead of after its residual sum [11, 13].
        max_position_embeddings: The most tokens in one question, with its `[SEP]`.
        pooling: What the fully connected layer of the fusion stage reads: the maximum and mean over tokens, or
            all token states side by side.
        pooled_size: Width of each question's vector.
        symmetric: Fuse as [a + b; |a - b|; a * b], which ignores the questions' order, instead of
            [a; b; a - b; a * b] [14].
        l2_penalty: The loss's lambda [18].
        threshold: Pairs that score at least this are called similar.
        threshold_weights: SHA-256 of the `model.safetensors` that `threshold` was set for. Other weights get 0.5.
    """

    model_type = "qst"
    keys_to_ignore_at_inference = ["alignment"]

    vocab_size: int = 4096
    embedding_size: int = 64
    embedding_norm: float | int | None = 4.0
    local_context: bool = True
    interactive_attention: bool = True
    comparison: Literal["project", "concatenate"] = "project"
    order_features: bool = False
    hidden_size: int = 128
    num_hidden_layers: int = 2
    num_attention_heads: int = 4
    num_cross_heads: int = 0
    intermediate_size: int = 256
    norm_first: bool = True
    max_position_embeddings: int = 65
    pooling: Literal["max_mean", "flatten"] = "max_mean"
    pooled_size: int = 128
    symmetric: bool = True
    classifier_hidden_size: int = 128
    embedding_dropout: float | int = 0.1
    hidden_dropout: float | int = 0.1
    classifier_dropout: float | int = 0.1
    l2_penalty: float | int = 0.0
    pad_token_id: int | None = 0
    threshold: float | int = 0.5
    threshold_weights: str | None = None
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        check_format_version(self.format_version)
        if self.id2label is None and kwargs.get("num_labels", 2) == 2:  # type: ignore[has-type]
            self.id2label, self.label2id = {0: "different", 1: "similar"}, {"different": 0, "similar": 1}
        super().__post_init__(**kwargs)
        # Saving one class would list that class alone, and a folder should load through all of them.
        self.auto_map = {
            "AutoConfig": "configuration_qst.QSTConfig",
            "AutoModel": "modeling_qst.QSTModel",
            "AutoModelForSequenceClassification": "modeling_qst.QSTForSequenceClassification",
        }

    def validate_architecture(self) -> None:
        if self.hidden_size % self.num_attention_heads or self.hidden_size % 2:
            raise ValueError(
                f"hidden_size ({self.hidden_size}) must be even, and a multiple of num_attention_heads "
                f"({self.num_attention_heads})."
            )
        if self.comparison == "concatenate" and self.hidden_size != 2 * self.embedding_size:
            raise ValueError(
                f"comparison='concatenate' needs hidden_size ({self.hidden_size}) to be twice embedding_size "
                f"({self.embedding_size})."
            )
        if self.num_labels != 2:
            raise ValueError(f"A pair is different or similar, so num_labels must be 2, not {self.num_labels}.")


QSTConfig.register_for_auto_class()
