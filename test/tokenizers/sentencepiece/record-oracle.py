"""Trains the two fixture models on sample/polite.tsv, and records their outputs in Python.

Run it with sentencepiece, protobuf and transformers installed.
"""

import json
import random
import shutil
import tempfile
from pathlib import Path

import sentencepiece
import transformers

SCRIPT_DIRECTORY = Path(__file__).parent
FIXTURES = SCRIPT_DIRECTORY / "fixtures"
SENTENCES = (
    (SCRIPT_DIRECTORY.parents[2] / "sample/polite.tsv").read_text().replace("\t", "\n").splitlines()
)
TEXTS = [
    *SENTENCES[2::40],
    "",
    " ",
    "　字下げと  二つの空白。 ",
    "えっ？…（本当）①ｶﾞｲﾄﾞか\u3099Ａ－１２！",
    "𠮷野さんの🍣と👨‍👩‍👧",
    "</s> <unk> <extra_id_0> ▁ <0x41>",
    "タブ\tと\x00と\r\n",
]
# The sample lacks these characters, and the tests need them in the vocabulary.
ALPHABET = list("?!().0123456789abcdefghijklmnopqrstuvwxyzABPガイド")
MODELS = {
    "normalizing": {},  # SentencePiece's defaults, as in most checkpoints.
    "lossless": {
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
        "add_dummy_prefix": False,
    },
}


def train_model(name, flags):
    path = FIXTURES / f"{name}.model"
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(SENTENCES + ALPHABET * 20),
            model_writer=file,
            vocab_size=1500,
            hard_vocab_limit=False,
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            num_threads=1,
            minloglevel=2,
            **flags,
        )
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


def record_transformers():
    """Returns the decoded texts of random ids, and the tokenizer.json that transformers saves."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(FIXTURES / "normalizing.model", Path(directory, "spiece.model"))
        tokenizer = transformers.T5Tokenizer.from_pretrained(directory)
    generator = random.Random(0)
    ids = [0, 2, len(tokenizer) - 1, *range(3, 60)]
    outputs = [generator.choices(ids, k=generator.randrange(10)) for _ in range(60)]
    saved = json.loads(tokenizer.backend_tokenizer.to_str())
    # precompiled_charsmap is most of the file, and the tests read it from the model.
    saved["normalizer"]["precompiled_charsmap"] = None
    return {
        "raw": [
            {
                "output": output,
                "text": tokenizer.decode(output, skip_special_tokens=True),
            }
            for output in outputs
        ],
        "tokenizerJson": saved,
    }


oracle = {
    "versions": {module.__name__: module.__version__ for module in (sentencepiece, transformers)},
    "texts": TEXTS,
    "ids": {name: train_model(name, flags).encode(TEXTS) for name, flags in MODELS.items()},
    **record_transformers(),
}
(FIXTURES / "oracle.json").write_text(json.dumps(oracle, ensure_ascii=False) + "\n")
