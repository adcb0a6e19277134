"""Exports a T5 to ONNX, in the directory layout that transformers.js reads."""

import shutil
from importlib.metadata import version
from pathlib import Path

from optimum.exporters.onnx import main_export

from serve import serve_requests

# The merged decoder handles steps with and without a KV cache, so the other decoders are deleted.
GRAPH_FILES = ["encoder_model.onnx", "decoder_model_merged.onnx"]


def start() -> str:
    return version("optimum")


def convert(model_directory: str, output_directory: str) -> None:
    onnx_directory = Path(output_directory, "onnx")
    main_export(
        model_directory, onnx_directory, task="text2text-generation-with-past", do_validation=False
    )
    for path in onnx_directory.iterdir():
        if not path.name.startswith(tuple(GRAPH_FILES)):
            path.unlink()
    for path in Path(model_directory).glob("*.json"):
        shutil.copy(path, output_directory)


if __name__ == "__main__":
    serve_requests(start, convert)
