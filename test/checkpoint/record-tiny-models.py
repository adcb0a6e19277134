"""Records tiny T5 1.0, T5 1.1 and mT5 models and their outputs into ../fixtures/t5/.

Needs torch, sentencepiece, safetensors and transformers 4, for the layout of published checkpoints.
"""

import io
import json
from pathlib import Path

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from torch.nn.utils.rnn import pad_sequence

from buntai_names import under_buntai_names

ROOT = Path(__file__).parent.parent.parent
PAD_ID, EOS_ID, IGNORE_INDEX = 0, 1, -100
SENTINEL_COUNT = 4
SPARE_ROW_COUNT = 3
TRAINING_PAIR_COUNT = 20
TRAINING_STEPS = 220
MAX_NEW_TOKENS = 24
SEARCHES = [(4, 1.0, 1), (3, 0.6, 3), (4, 2.0, 1)]  # Beams, length penalty, outputs returned.

# No dimension is a multiple of the SIMD width, so every kernel processes partial tiles.
MODEL_CONFIGS = {
    "v1.0": dict(model_type="t5", d_model=18, num_heads=3, d_kv=6, d_ff=29, num_layers=2),
    "v1.1": dict(
        model_type="t5",
        d_model=18,
        num_heads=2,
        d_kv=7,
        d_ff=21,
        num_layers=3,
        num_decoder_layers=2,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=12,
    ),
    "mt5": dict(
        model_type="mt5",
        d_model=20,
        num_heads=3,
        d_kv=5,
        d_ff=19,
        num_layers=2,
        num_decoder_layers=1,
    ),
}


def train_sentencepiece(pairs):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for pair in pairs for text in pair),
        model_writer=model,
        vocab_size=420,
        hard_vocab_limit=False,
        character_coverage=0.98,
        byte_fallback=True,
        normalization_rule_name="identity",
        pad_id=PAD_ID,
        eos_id=EOS_ID,
        unk_id=2,
        bos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def pad_batch(lists, value):
    return pad_sequence([torch.tensor(ids) for ids in lists], batch_first=True, padding_value=value)


def forward(model, sources, targets):
    ids = pad_batch(sources, PAD_ID)
    return model(
        input_ids=ids, attention_mask=ids != PAD_ID, labels=pad_batch(targets, IGNORE_INDEX)
    )


def train(model, sources, targets):
    """Underfits the pairs, so that outputs and lengths vary and beam search has alternatives."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(TRAINING_STEPS):
        batch_indices = torch.randperm(len(sources))[:8].tolist()
        forward(
            model, [sources[i] for i in batch_indices], [targets[i] for i in batch_indices]
        ).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def get_generated_ids(sequence):
    """Returns the generated ids, including EOS if it was reached."""
    ids = sequence.tolist()[1:]
    return ids[: ids.index(EOS_ID) + 1] if EOS_ID in ids else ids


def decode(model, text, source):
    def generate(**settings):
        return model.generate(
            torch.tensor([source]),
            max_new_tokens=MAX_NEW_TOKENS,
            return_dict_in_generate=True,
            output_scores=True,
            **settings,
        )

    greedy = generate()
    steps = model.compute_transition_scores(greedy.sequences, greedy.scores, normalize_logits=True)
    searches = []
    for beams, penalty, count in SEARCHES:
        result = generate(num_beams=beams, length_penalty=penalty, num_return_sequences=count)
        outputs = [
            {"ids": get_generated_ids(ids), "score": score.item()}
            for ids, score in zip(result.sequences, result.sequences_scores)
        ]
        searches.append({"beams": beams, "lengthPenalty": penalty, "outputs": outputs})
    return {
        "text": text,
        "source": source,
        "greedy": {
            "ids": get_generated_ids(greedy.sequences[0]),
            "logProbability": steps.sum().item(),
        },
        "searches": searches,
    }


def record_model(name, settings, pairs, model_proto):
    directory = ROOT / "test" / "fixtures" / "t5" / name
    tokenizer = sentencepiece.SentencePieceProcessor(model_proto=model_proto)

    def encode(text):
        return tokenizer.encode(text) + [EOS_ID]

    torch.manual_seed(1)
    config = transformers.AutoConfig.for_model(
        vocab_size=len(tokenizer) + SENTINEL_COUNT + SPARE_ROW_COUNT,
        decoder_start_token_id=PAD_ID,
        **settings,
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    sources, targets = ([encode(text) for text in side] for side in zip(*pairs))
    train(model, sources[:TRAINING_PAIR_COUNT], targets[:TRAINING_PAIR_COUNT])
    model.save_pretrained(directory)
    (directory / "spiece.model").write_bytes(model_proto)
    tokenizer_config = {"tokenizer_class": "T5Tokenizer", "extra_ids": SENTINEL_COUNT}
    (directory / "tokenizer_config.json").write_text(json.dumps(tokenizer_config) + "\n")

    # The second source exceeds relative_attention_max_distance in every model.
    long_source = torch.randint(3, len(tokenizer), (135,)).tolist() + [EOS_ID]
    batch = {
        "sources": [sources[0], long_source, sources[2][:2] + [EOS_ID]],
        "targets": [
            targets[0][:5] + [EOS_ID],
            targets[1][:2] + [EOS_ID],
            targets[20][:16] + [EOS_ID],
        ],
    }
    result = forward(model, **batch)
    result.loss.backward()
    gradients = under_buntai_names({key: value.grad for key, value in model.named_parameters()})
    logits = result.logits.detach()[pad_batch(batch["targets"], IGNORE_INDEX) != IGNORE_INDEX]
    arrays = {"logits": logits} | {f"gradient.{key}": value for key, value in gradients.items()}
    save_file(arrays, directory / "oracle.safetensors")

    # The targets of the longest pairs reach MAX_NEW_TOKENS, and the last pairs are held out.
    longest = sorted(pairs[5:TRAINING_PAIR_COUNT], key=lambda pair: -len(encode(pair[1])))[:3]
    texts = [source for source, _ in longest + pairs[:5] + pairs[TRAINING_PAIR_COUNT:]]
    oracle = {
        "recordedWith": f"transformers {transformers.__version__}, torch {torch.__version__}",
        "weights": {key: list(value.shape) for key, value in gradients.items()},
        **batch,
        "loss": result.loss.item(),
        "maxTokens": MAX_NEW_TOKENS,
        "cases": [decode(model, text, encode(text)) for text in texts],
    }
    (directory / "oracle.json").write_text(json.dumps(oracle, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    torch.set_num_threads(1)
    lines = (ROOT / "sample" / "polite.tsv").read_text("utf-8").splitlines()[1:]
    pairs = [line.split("\t") for line in lines[: TRAINING_PAIR_COUNT + 4]]
    model_proto = train_sentencepiece(pairs[:TRAINING_PAIR_COUNT])
    for name, settings in MODEL_CONFIGS.items():
        record_model(name, settings, pairs, model_proto)
