"""The paper's four Siamese networks. They take the same inputs and vectors as QSTransformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

WIDTH = 300
DROPOUT = 0.5


class Convolution(nn.Module):
    """Filters over 1, 2 and 3 words, and the maximum of each."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Conv1d(size, WIDTH // 3, span, padding=span - 1) for span in (1, 2, 3))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        maps = torch.cat([conv(states.mT)[..., : mask.shape[1]] for conv in self.filters], dim=1)
        return (maps.relu() * mask[:, None]).amax(-1)


class Recurrence(nn.Module):
    """An LSTM's last states or, with attention, a weighted mean of all its states."""

    def __init__(self, size: int, directions: int, attention: bool = False) -> None:
        super().__init__()
        self.lstm = nn.LSTM(size, WIDTH // directions, batch_first=True, bidirectional=directions == 2)
        self.attention = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1)) if attention else None

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        packed = pack_padded_sequence(states, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        outputs, (last, _) = self.lstm(packed)
        if self.attention is None:
            return last.transpose(0, 1).flatten(1)
        outputs, _ = pad_packed_sequence(outputs, batch_first=True, total_length=mask.shape[1])
        return (self.attention(outputs).masked_fill(~mask[..., None], -torch.inf).softmax(1) * outputs).sum(1)


ENCODERS = {
    "cnn": Convolution,
    "lstm": lambda size: Recurrence(size, 1),
    "bilstm": lambda size: Recurrence(size, 2),
    "bilstm-attention": lambda size: Recurrence(size, 2, attention=True),
}


class Siamese(nn.Module):
    """One encoder for both questions. The CNN's vectors go to an MLP; the LSTMs' to a weighted Manhattan distance."""

    def __init__(self, encoder: str, embeddings: nn.Embedding) -> None:
        super().__init__()
        self.embeddings = embeddings
        self.encoder = ENCODERS[encoder](embeddings.embedding_dim)
        self.mlp = nn.Sequential(nn.Linear(4 * WIDTH, WIDTH), nn.ReLU()) if encoder == "cnn" else None
        self.dropout = nn.Dropout(DROPOUT)
        self.classifier = nn.Linear(WIDTH, 2)

    def forward(
        self, input_ids: Tensor, token_type_ids: Tensor, attention_mask: Tensor, labels: Tensor
    ) -> dict[str, Tensor]:
        members = torch.cat([(token_type_ids == side) & attention_mask.bool() for side in (0, 1)])
        mask, order = members.sort(dim=1, descending=True, stable=True)  # each question moves to its row's start
        mask, order = (tensor[:, : int(mask.sum(1).max())] for tensor in (mask, order))
        states = self.embeddings(input_ids.repeat(2, 1).gather(1, order)) * mask[..., None]
        first, second = self.encoder(states, mask).chunk(2)
        features = (first - second).abs()
        if self.mlp is not None:
            features = self.mlp(torch.cat([first, second, features, first * second], dim=-1))
        logits = self.classifier(self.dropout(features))
        return {"loss": functional.cross_entropy(logits, labels.long()), "logits": logits}
