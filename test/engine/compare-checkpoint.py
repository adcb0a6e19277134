"""Compares buntai with transformers on a real English T5, which is too large for the tests.

Usage: compare-checkpoint.py MODEL, after `npm run setup`, with SNOW T15 under $BUNTAI_DATA.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import torch
import transformers

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "test" / "checkpoint"))
from buntai_names import under_buntai_names  # noqa: E402

SENTENCE_COUNT, MAX_TOKENS, STEP_PAIR_COUNT, IGNORE_INDEX = 200, 64, 8, -100
TASK_PREFIXES = [
    "translate English to German: ",
    "translate English to French: ",
    "summarize: ",
    "Fix the grammar: ",
    "",
]

INSPECT_SCRIPT = """
const { readFileSync, writeFileSync } = require('node:fs');
const { loadModel } = require('./dist/lib/model/load');
const { name, sources, targets, directory } = JSON.parse(readFileSync(0, 'utf8'));
loadModel(name, { device: 'cpu', threads: 2 }).then(async ({ network, tokenizer }) => {
  const trainer = await network.createTrainer({ seed: 0, dropout: 0 });
  const { logits, gradients } = await trainer.inspectStep(await tokenizer.encodePairs(sources, targets));
  for (const [key, values] of Object.entries({ logits, ...gradients })) {
    writeFileSync(`${directory}/${key}`, values);
  }
});
"""


def run_node(arguments, text):
    process = subprocess.run(
        ["node", *arguments], input=text, stdout=subprocess.PIPE, text=True, cwd=ROOT
    )
    process.check_returncode()
    return process.stdout


def read_sources():
    rows = (Path(os.environ["BUNTAI_DATA"]) / "snow-t15" / "valid.tsv").read_text("utf-8")
    english = iter(row.split("\t")[2] for row in rows.splitlines()[1:])
    # One to four sentences each.
    texts = [
        " ".join(next(english) for _ in range(1 + index % 4)) for index in range(SENTENCE_COUNT)
    ]
    return [TASK_PREFIXES[index % len(TASK_PREFIXES)] + text for index, text in enumerate(texts)]


def compare_outputs(beams):
    flags = ["--raw", "--json", "--beams", str(beams), "--max-tokens", str(MAX_TOKENS)]
    lines = run_node(["dist/lib/cli/main.js", "rewrite", name, *flags], "\n".join(sources))
    buntai_results = [json.loads(line) for line in lines.splitlines()]
    transformers_texts = []
    for offset in range(0, SENTENCE_COUNT, 20):
        batch = tokenizer(sources[offset : offset + 20], padding=True, return_tensors="pt")
        ids = model.generate(**batch, num_beams=beams, max_new_tokens=MAX_TOKENS)
        transformers_texts += [tokenizer.decode(row, skip_special_tokens=True) for row in ids]
    mismatches = [
        (result, expected_text)
        for result, expected_text in zip(buntai_results, transformers_texts, strict=True)
        if result["text"] != expected_text
    ]
    print(f"{beams} beams: {SENTENCE_COUNT - len(mismatches)} of {SENTENCE_COUNT} are the same")
    for result, expected_text in mismatches:
        print(f"  buntai {result['text']!r} ({result['score']}), transformers {expected_text!r}")
    return transformers_texts


def compare_step(targets):
    batch = tokenizer(
        sources[:STEP_PAIR_COUNT], text_target=targets, padding=True, return_tensors="pt"
    )
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = IGNORE_INDEX
    result = model(**batch)
    result.loss.backward()
    expected = under_buntai_names({key: value.grad for key, value in model.named_parameters()})
    expected["logits"] = result.logits.detach()[batch["labels"] != IGNORE_INDEX]
    with tempfile.TemporaryDirectory() as directory:
        request = {
            "name": name,
            "sources": sources[:STEP_PAIR_COUNT],
            "targets": targets,
            "directory": directory,
        }
        run_node(["-e", INSPECT_SCRIPT], json.dumps(request))
        errors = {}
        for key, values in expected.items():
            actual = torch.from_numpy(numpy.fromfile(Path(directory) / key, numpy.float32))
            errors[key] = ((actual - values.flatten()).abs().max() / values.abs().max()).item()
    print(f"Relative to the largest value, logits differ by {errors.pop('logits'):.1e}", end="")
    print(f" and {len(errors)} gradients by at most {max(errors.values()):.1e}")


name = sys.argv[1]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()
sources = read_sources()
compare_outputs(1)
compare_step(compare_outputs(4)[1 : STEP_PAIR_COUNT + 1])
