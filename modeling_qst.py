"""QSTransformer (Ding et al., 2023) in PyTorch. Numbers in brackets are the paper's equations.

A pair stays one sequence, `A [SEP] B [SEP]`, throughout. Masks keep its two questions apart, so no shape depends on
where the first one ends.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput
from transformers.utils import can_return_tuple

try:
    from .configuration_qst import QSTConfig
except ImportError:  # installed, and not loaded from a model folder
    from configuration_qst import QSTConfig

MASKED = -3e4  # finite, also in float16, so that a fully masked row gives no NaN


@dataclass
class QSTModelOutput(BaseModelOutputWithPooling):
    """`pooler_output` is the fused pair vector. `alignment`, of shape (batch, length, length), is the interactive
    attention: each token's row holds its weights over the other question's tokens."""

    alignment: Tensor | None = None


@dataclass
class QSTSequenceClassifierOutput(SequenceClassifierOutput):
    """`alignment` is as in [`QSTModelOutput`]."""

    alignment: Tensor | None = None


class QSTLayout(NamedTuple):
    """Where the two questions lie in a batch of sequences."""

    members: Tensor  # (batch, 2, length): 1 where the token belongs to that question
    positions: Tensor  # (batch, length): counted from the start of the token's own question
    own_bias: Tensor  # (batch, length, length): 0 towards the token's own question, else MASKED
    other_bias: Tensor  # the same towards the other question

    @classmethod
    def of(cls, token_type_ids: Tensor, attention_mask: Tensor, dtype: torch.dtype) -> Self:
        sides = torch.stack([1 - token_type_ids, token_type_ids], dim=1) * attention_mask[:, None]
        positions = ((sides.cumsum(-1) - 1) * sides).sum(1)
        members = sides.to(dtype)
        own = members.transpose(1, 2) @ members
        return cls(members, positions, (1 - own) * MASKED, (1 + own - attention_mask[:, None].to(dtype)) * MASKED)


class QSTLocalContext(nn.Module):
    """A residual convolution of width 3 that stops at each question's ends."""

    def __init__(self, config: QSTConfig) -> None:
        super().__init__()
        self.dense = nn.Linear(3 * config.embedding_size, config.embedding_size)

    def forward(self, states: Tensor, layout: QSTLayout) -> Tensor:
        continues = (layout.positions > 0).to(states.dtype)[..., None]
        before = functional.pad(states, (0, 0, 1, -1)) * continues
        after = functional.pad(states * continues, (0, 0, -1, 1))
        return states + self.dense(torch.cat([before, states, after], dim=-1))


class QSTInteraction(nn.Module):
    """Interactive attention: each token meets its soft alignment in the other question [1-5]."""

    def __init__(self, config: QSTConfig) -> None:
        super().__init__()
        self.attends, self.order_features = config.interactive_attention, config.order_features
        feature_size = 3 * config.embedding_size + 1 + 2 * config.order_features
        projects = config.comparison == "project"
        self.projection = nn.Linear(feature_size, config.hidden_size) if projects else None

    def forward(self, states: Tensor, input_ids: Tensor, layout: QSTLayout) -> tuple[Tensor, Tensor | None]:
        alignment = (states @ states.transpose(1, 2) + layout.other_bias).softmax(-1) if self.attends else None
        aligned = states if alignment is None else alignment @ states
        if self.projection is None:
            return torch.cat([states, aligned], dim=-1), alignment
        same_token = (input_ids[:, :, None] == input_ids[:, None]).to(states.dtype)
        marks = (same_token + layout.other_bias).amax(-1, keepdim=True).relu()  # the other question holds it too
        if self.order_features:
            side = (layout.members[:, 0] - layout.members[:, 1])[..., None]
            position = layout.positions[..., None].to(states.dtype)
            shift = position if alignment is None else alignment @ position - position
            marks = torch.cat([marks, 2 * (same_token @ side * side).clamp(-2, 2), (shift / 2).clamp(-4, 4)], dim=-1)
        features = [states, states - aligned, states * aligned, marks if self.attends else torch.zeros_like(marks)]
        return self.projection(torch.cat(features, dim=-1)), alignment


def sinusoids(positions: int, width: int) -> Tensor:
    """The position table [6, 7]."""
    angles = torch.arange(positions)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class QSTAttention(nn.Module):
    """Multi-head scaled dot-product attention [8-10]."""

    def __init__(self, config: QSTConfig) -> None:
        super().__init__()
        self.config = config
        self.query, self.key, self.value, self.output = (
            nn.Linear(config.hidden_size, config.hidden_size, bias=False) for _ in range(4)
        )

    def forward(self, states: Tensor, bias: Tensor, need_weights: bool) -> tuple[Tensor, Tensor | None]:
        query, key, value = (
            projection(states).unflatten(-1, (self.config.num_attention_heads, -1)).transpose(1, 2)
            for projection in (self.query, self.key, self.value)
        )
        if self.config._attn_implementation == "sdpa" and not need_weights:
            weights, attended = None, functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        else:
            weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5 + bias).softmax(-1)
            attended = weights @ value
        return self.output(attended.transpose(1, 2).flatten(2)), weights


class QSTEncoderLayer(GradientCheckpointingLayer):
    """Attention and a feed-forward network, each with a residual sum and layer normalisation [11-13]."""

    def __init__(self, config: QSTConfig) -> None:
        super().__init__()
        self.norm_first = config.norm_first
        self.attention = QSTAttention(config)
        self.attention_norm = nn.LayerNorm(config.hidden_size)
        self.feed_forward = nn.Sequential(
            nn.Linear(config.hidden_size, config.intermediate_size),
            nn.ReLU(),
            nn.Linear(config.intermediate_size, config.hidden_size),
        )
        self.feed_forward_norm = nn.LayerNorm(config.hidden_size)
        self.dropout = nn.Dropout(config.hidden_dropout)

    def forward(self, states: Tensor, bias: Tensor, need_weights: bool) -> tuple[Tensor, Tensor | None]:
        attended, weights = self.attention(
            self.attention_norm(states) if self.norm_first else states, bias, need_weights
        )
        states = states + self.dropout(attended)
        if self.norm_first:
            return states + self.dropout(self.feed_forward(self.feed_forward_norm(states))), weights
        states = self.attention_norm(states)
        return self.feed_forward_norm(states + self.dropout(self.feed_forward(states))), weights


class QSTFusion(nn.Module):
    """Reduces each question to a vector, and fuses the two [14]."""

    def __init__(self, config: QSTConfig) -> None:
        super().__init__()
        self.config = config
        slots = config.max_position_embeddings if config.pooling == "flatten" else 2
        self.dense = nn.Linear(slots * config.hidden_size, config.pooled_size)

    def forward(self, states: Tensor, layout: QSTLayout) -> Tensor:
        members = layout.members
        if self.config.pooling == "flatten":
            slots = torch.arange(self.config.max_position_embeddings, device=states.device)
            placement = members[:, :, None] * (layout.positions[:, None] == slots[:, None])[:, None]
            pooled = (placement.flatten(1, 2) @ states).unflatten(1, (2, -1)).flatten(2)
        else:
            maximum = (states[:, None] + (1 - members[..., None]) * MASKED).amax(2)
            mean = (members / members.sum(-1, keepdim=True)) @ states
            pooled = torch.cat([maximum, mean], dim=-1)
        first, second = self.dense(pooled).unbind(1)
        if self.config.symmetric:
            return torch.cat([first + second, (first - second).abs(), first * second], dim=-1)
        return torch.cat([first, second, first - second, first * second], dim=-1)


class QSTPreTrainedModel(PreTrainedModel):
    config: QSTConfig
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # the loss is a plain mean, so Trainer must scale it for gradient accumulation
    _no_split_modules = ["QSTEncoderLayer"]
    _supports_sdpa = True

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            init.uniform_(module.weight, -(module.in_features**-0.5), module.in_features**-0.5)
            if module.bias is not None:
                init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=(self.config.embedding_norm or 1) * module.embedding_dim**-0.5)
        elif hasattr(module, "position_table"):
            init.copy_(module.position_table, sinusoids(self.config.max_position_embeddings, self.config.hidden_size))
        else:
            super()._init_weights(module)

    @classmethod
    def from_word2vec(cls, keyed_vectors: Any, tokenizer: PreTrainedTokenizerBase, **config_overrides: Any) -> Self:
        """A new model for `tokenizer` whose embeddings start from gensim `KeyedVectors`."""
        sizes = {
            "vocab_size": len(tokenizer),
            "embedding_size": keyed_vectors.vector_size,
            "max_position_embeddings": tokenizer.max_question_length + 1,
        }
        model = cls(QSTConfig(**sizes | config_overrides))
        rows = tokenizer.word2vec_rows(keyed_vectors)
        vectors = torch.tensor(keyed_vectors.vectors[list(rows.values())], dtype=model.dtype)
        if model.config.embedding_norm:
            vectors = functional.normalize(vectors - vectors.mean(0), dim=-1) * model.config.embedding_norm
        model.get_input_embeddings().weight.data[list(rows)] = vectors
        return model


class QSTModel(QSTPreTrainedModel):
    """Embedding, interactive attention, encoder and fusion: token states and one vector for the pair."""

    _input_embed_layer = "embeddings"
    _keys_to_ignore_on_load_unexpected = ["classifier"]
    position_table: Tensor

    def __init__(self, config: QSTConfig) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.embedding_dropout)
        self.context = QSTLocalContext(config) if config.local_context else None
        self.interaction = QSTInteraction(config)
        table = sinusoids(config.max_position_embeddings, config.hidden_size)
        self.register_buffer("position_table", table, persistent=False)
        self.layers = nn.ModuleList(QSTEncoderLayer(config) for _ in range(config.num_hidden_layers))
        self.final_norm = nn.LayerNorm(config.hidden_size) if config.norm_first else nn.Identity()
        self.fusion = QSTFusion(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        output_alignment: bool = False,
        **kwargs: Any,
    ) -> QSTModelOutput:
        """`token_type_ids` is 0 over the first question and 1 over the second, as the tokenizer gives for a pair."""
        config = self.config
        output_attentions = config.output_attentions if output_attentions is None else output_attentions
        output_hidden_states = config.output_hidden_states if output_hidden_states is None else output_hidden_states
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        token_type_ids = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids

        states = self.dropout(self.embeddings(input_ids))
        layout = QSTLayout.of(token_type_ids, attention_mask, states.dtype)
        if not torch.compiler.is_compiling():
            self._check_pairs(layout)
        if self.context is not None:
            states = self.context(states, layout)
        states, alignment = self.interaction(states, input_ids, layout)
        states = states + functional.embedding(layout.positions, self.position_table).to(states.dtype)

        bias = layout.own_bias[:, None]
        if config.num_cross_heads:
            own_heads = config.num_attention_heads - config.num_cross_heads
            bias = torch.stack([layout.own_bias] * own_heads + [layout.other_bias] * config.num_cross_heads, dim=1)
        hidden_states, attentions = [], []
        for layer in self.layers:
            hidden_states.append(states)
            states, weights = layer(states, bias, output_attentions)
            attentions.append(weights)
        states = self.final_norm(states)

        return QSTModelOutput(
            last_hidden_state=states,
            pooler_output=self.fusion(states, layout),
            hidden_states=(*hidden_states, states) if output_hidden_states else None,
            attentions=tuple(attentions) if output_attentions else None,
            alignment=alignment if output_alignment else None,
        )

    def _check_pairs(self, layout: QSTLayout) -> None:
        shortest, longest = torch.stack(layout.members.count_nonzero(-1).aminmax()).tolist()
        if shortest == 0:
            raise ValueError(
                "QSTransformer compares two questions, and got one. Tokenize pairs, as in "
                "`tokenizer(first_questions, second_questions)`, and pass `token_type_ids` on."
            )
        if shortest == 1:
            raise ValueError("A question is empty: it has no token before its [SEP].")
        if longest > self.config.max_position_embeddings:
            raise ValueError(
                f"A question has {longest} tokens, and the model takes {self.config.max_position_embeddings}. "
                "Use the tokenizer that was saved with it."
            )


class QSTForSequenceClassification(QSTPreTrainedModel):
    """[`QSTModel`] with the output stage [15, 16]: logits for "different" and "similar"."""

    def __init__(self, config: QSTConfig) -> None:
        super().__init__(config)
        self.model = QSTModel(config)
        fused_size = (3 if config.symmetric else 4) * config.pooled_size
        self.pre_classifier = nn.Linear(fused_size, config.classifier_hidden_size)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.classifier = nn.Linear(config.classifier_hidden_size, config.num_labels)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> QSTSequenceClassifierOutput:
        """`labels` holds 1 for a similar pair and 0 for a different one, or the probability of "similar".

        Other arguments are those of [`QSTModel.forward`].
        """
        outputs = self.model(input_ids, attention_mask, token_type_ids, return_dict=True, **kwargs)
        logits = self.classifier(self.dropout(self.pre_classifier(outputs.pooler_output).relu()))

        loss = None
        if labels is not None:  # [18]
            if ((labels < 0) | (labels > 1)).any():
                raise ValueError(f"Labels must lie between 0 and 1, and these include {labels.unique().tolist()}.")
            margin = (logits[:, 1] - logits[:, 0]).float()
            loss = functional.binary_cross_entropy_with_logits(margin, labels.float().view(-1))
            if self.config.l2_penalty:
                loss = loss + self.config.l2_penalty * sum(weight.square().sum() for weight in self.parameters())

        return QSTSequenceClassifierOutput(
            loss=loss,
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            alignment=outputs.alignment,
        )


QSTModel.register_for_auto_class("AutoModel")
QSTForSequenceClassification.register_for_auto_class("AutoModelForSequenceClassification")
