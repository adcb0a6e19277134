"""Converts a T5 for CTranslate2. It is a separate script, so that the timed one need not load torch."""

import ctranslate2
import transformers  # Fail here if it is missing: the converter's own error is unclear.
from ctranslate2.converters import TransformersConverter

from serve import serve_requests
from t5_ctranslate2 import COMPUTE_TYPES


def start() -> str:
    transformers.logging.set_verbosity_error()
    return ctranslate2.__version__


def convert(model_directory: str, output_directory: str, precision: str) -> None:
    converter = TransformersConverter(
        model_directory, copy_files=["spiece.model", "tokenizer_config.json"]
    )
    converter.convert(output_directory, quantization=COMPUTE_TYPES[precision])


if __name__ == "__main__":
    serve_requests(start, convert)
