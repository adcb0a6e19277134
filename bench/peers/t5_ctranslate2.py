"""The CTranslate2 backend of `buntai bench`. It imports neither torch nor transformers."""

import json
import re
from pathlib import Path

import ctranslate2
import sentencepiece

from serve import serve_requests, time_calls

COMPUTE_TYPES = {"fp32": "float32", "bf16": "bfloat16", "int8": "int8"}
EOS_ID, UNKNOWN_ID = 1, 2
# The spaces that transformers' `clean_up_tokenization_spaces` removes.
CLEANUP_SPACES = re.compile(r" (') | (?=[.?!,]|n't|'m|'s|'ve|'re)")


class Translator:
    def __init__(
        self,
        model_directory: str,
        precision: str,
        device: str,
        threads: int,
        inter_threads: int,
        intra_threads: int,
        batch_tokens: int = 0,
        prefix: str = "",
    ):
        device_type, _, index = device.partition(":")
        self.model = ctranslate2.Translator(
            model_directory,
            device_type,
            device_index=int(index or 0),
            compute_type=COMPUTE_TYPES[precision],
            inter_threads=inter_threads,
            intra_threads=intra_threads,
        )
        self.tokenizer = sentencepiece.SentencePieceProcessor(
            str(Path(model_directory, "spiece.model"))
        )
        self.eos_token = self.tokenizer.id_to_piece(EOS_ID)
        config = json.loads(Path(model_directory, "tokenizer_config.json").read_bytes())
        self.clean_up_spaces = config["clean_up_tokenization_spaces"]
        self.threads, self.batch_tokens, self.prefix = threads, batch_tokens, prefix

    def translate(self, texts: list[str], search: dict) -> list[str]:
        # SentencePiece starts threads for every list input, which is slower for a single text.
        if len(texts) == 1:
            token_lists = [self.tokenizer.encode(self.prefix + texts[0], out_type=str)]
        else:
            prefixed = [self.prefix + text for text in texts]
            token_lists = self.tokenizer.encode(prefixed, out_type=str, num_threads=self.threads)
        results = self.model.translate_batch(
            [[*tokens, self.eos_token] for tokens in token_lists],
            max_batch_size=self.batch_tokens,
            batch_type="tokens",
            beam_size=search["beams"],
            return_scores=False,
            max_decoding_length=search["maxTokens"],
            # The default of 1 forbids an empty output, which the other backends allow.
            min_decoding_length=0,
        )
        return [self.decode_tokens(result.hypotheses[0]) for result in results]

    def decode_tokens(self, tokens: list[str]) -> str:
        """Skips special tokens, like transformers. SentencePiece maps sentinels to `UNKNOWN_ID`."""
        text = self.tokenizer.decode(
            [token_id for token_id in self.tokenizer.piece_to_id(tokens) if token_id > UNKNOWN_ID]
        )
        return CLEANUP_SPACES.sub(r"\1", text) if self.clean_up_spaces else text


translator: Translator


def start() -> str:
    return ctranslate2.__version__


def load(**options) -> None:
    global translator
    translator = Translator(**options)


def rewrite(sources: list[str], call_size: int, search: dict) -> dict:
    return time_calls(lambda texts: translator.translate(texts, search), sources, call_size)


if __name__ == "__main__":
    serve_requests(start, load, rewrite)
