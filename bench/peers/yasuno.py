"""Yasuno's model in plain PyTorch, with its weights under buntai's names.

It is the peer of `buntai bench`, and the oracle of test/engine/record-oracle.py.
"""

import math

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

# buntai's BOS token never appears in a source or a target, so it is also the padding token here.
BOS_ID, EOS_ID, UNKNOWN_ID = 0, 1, 2
MAX_POSITIONS = 4096


class YasunoTransformer(nn.Module):
    def __init__(
        self,
        *,
        source_vocabulary_size,
        target_vocabulary_size,
        hidden_size,
        head_count,
        feed_forward_size,
        encoder_layer_count,
        decoder_layer_count,
        dropout,
    ):
        super().__init__()
        self.source_embedding = nn.Embedding(source_vocabulary_size, hidden_size)
        self.target_embedding = nn.Embedding(target_vocabulary_size, hidden_size)
        self.transformer = nn.Transformer(
            hidden_size,
            head_count,
            encoder_layer_count,
            decoder_layer_count,
            feed_forward_size,
            dropout,
            batch_first=True,
        )
        self.transformer.encoder.norm = self.transformer.decoder.norm = None
        self.head = nn.Linear(hidden_size, target_vocabulary_size)
        self.dropout = nn.Dropout(dropout)
        frequencies = 10000 ** (-torch.arange(0, hidden_size, 2).double() / hidden_size)
        angles = torch.arange(MAX_POSITIONS).double()[:, None] * frequencies
        table = torch.stack([angles.sin(), angles.cos()], 2).flatten(1).float()
        self.register_buffer("positions", table, persistent=False)

    def embed(self, embedding, ids):
        scaled = embedding(ids) * math.sqrt(embedding.embedding_dim)
        return self.dropout(scaled + self.positions[: ids.size(1)])

    def encode(self, sources, padding_mask=None):
        embedded = self.embed(self.source_embedding, sources)
        return self.transformer.encoder(embedded, src_key_padding_mask=padding_mask)

    def decode(self, inputs, memory, padding_mask=None):
        mask = nn.Transformer.generate_square_subsequent_mask(inputs.size(1), inputs.device)
        return self.transformer.decoder(
            self.embed(self.target_embedding, inputs),
            memory,
            tgt_mask=mask,
            tgt_is_causal=True,
            memory_key_padding_mask=padding_mask,
        )

    def forward(self, sources, targets):
        """Takes padded [batch, length] ids. Returns the teacher-forced logits and the mean loss."""
        padding_mask = sources == BOS_ID
        inputs = nn.functional.pad(targets[:, :-1], (1, 0), value=BOS_ID)
        logits = self.head(self.decode(inputs, self.encode(sources, padding_mask), padding_mask))
        loss = nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=BOS_ID
        )
        return logits, loss

    @torch.inference_mode()
    def decode_greedy(self, source):
        """Decodes one sentence without a KV cache: each step recomputes the whole prefix."""
        device = self.positions.device
        memory = self.encode(torch.tensor([source], device=device))
        output = []
        while len(output) < 3 * len(source) + 16:
            hidden = self.decode(torch.tensor([[BOS_ID, *output]], device=device), memory)
            logits = self.head(hidden[0, -1])
            logits[BOS_ID] = logits[UNKNOWN_ID] = -math.inf
            token = logits.argmax().item()
            if token == EOS_ID:
                break
            output.append(token)
        return output

    def get_buntai_views(self, get_tensor=lambda parameter: parameter.data):
        """Returns views of `get_tensor(parameter)` for each parameter, under buntai's names."""
        views = {}
        for name, parameter in self.named_parameters():
            name, tensor = to_buntai_name(name), get_tensor(parameter)
            if "cross_attention.query_key_value" in name:
                hidden_size = len(tensor) // 3
                views[name.replace("query_key_value", "query")] = tensor[:hidden_size]
                views[name.replace("query_key_value", "key_value")] = tensor[hidden_size:]
            else:
                views[name] = tensor
        return views

    def load_buntai_weights(self, weights):
        for name, view in self.get_buntai_views().items():
            view.copy_(weights[name])
        return self


def to_buntai_name(name):
    second_sublayer = "cross_attention" if "decoder" in name else "feed_forward"
    for torch_part, buntai_part in {
        "transformer.": "",
        "layers.": "",
        "self_attn": "self_attention",
        "multihead_attn": "cross_attention",
        "in_proj_": "query_key_value.",
        "out_proj": "output",
        "linear1": "feed_forward.expand",
        "linear2": "feed_forward.contract",
        "norm1": "self_attention.norm",
        "norm2": f"{second_sublayer}.norm",
        "norm3": "feed_forward.norm",
    }.items():
        name = name.replace(torch_part, buntai_part)
    return name


def pad_batch(rows, device="cpu"):
    rows = [torch.tensor(row) for row in rows]
    return pad_sequence(rows, batch_first=True, padding_value=BOS_ID).to(device)
