"""Records sacreBLEU's paired bootstrap, and its resamples, into fixtures/bootstrap.json.

    pip install sacrebleu
    python test/metrics/record-bootstrap.py

The sentences are model-written.
"""

import json
from pathlib import Path

import numpy
import sacrebleu
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

RESAMPLE_COUNT = 90
SEED = 12345  # sacreBLEU's default

# Each row is a source, its reference, and the outputs of two systems.
ROWS = [
    ["明日は雨だ。", "明日は雨です。", "明日は雨です。", "明日は雨だ。"],
    ["駅で新聞を読む。", "駅で新聞を読みます。", "駅で新聞を読みます。", "駅で新聞を読むです。"],
    ["この橋は壊れた。", "この橋は壊れました。", "この橋は壊れたです。", "この橋は壊れました。"],
    ["少し待って。", "少々お待ちください。", "少し待ってください。", "少し待って。"],
    ["祖母は元気です。", "祖母は元気です。", "祖母は元気ですます。", "祖母は元気です。"],
    ["会議を始める。", "会議を始めます。", "会議を始めます。", "会議を始めます。"],
    ["傘を忘れるな。", "傘をお忘れなく。", "傘を忘れるな。", ""],
    ["荷物は明日届く。", "荷物は明日届きます。", "荷物は届きます。", "荷物は明日届きます。"],
]

sources, references, first, second = map(list, zip(*ROWS))
_, results = PairedTest(
    [("first", first), ("second", second), ("copy", sources)],
    {"bleu": BLEU(tokenize="char", references=[references]), "chrf": CHRF(references=[references])},
    references=None,
    test_type="bs",
    n_samples=RESAMPLE_COUNT,
)()
# Reproduces the resamples that `PairedTest` draws.
resamples = numpy.random.default_rng(SEED).choice(len(ROWS), size=(RESAMPLE_COUNT, len(ROWS)))
metrics = {"bleu": results["BLEU"], "chrf": results["chrF2"]}
recorded = {
    "sacrebleu": sacrebleu.__version__,
    "rows": ROWS,
    "lists": resamples.tolist(),
    "intervals": [
        {
            name: {"mean": float(scores[system].mean), "halfWidth": float(scores[system].ci)}
            for name, scores in metrics.items()
        }
        for system in range(3)
    ],
    "comparisons": [
        {
            name: {
                "difference": scores[0].score - scores[system].score,
                "pValue": scores[system].p_value,
            }
            for name, scores in metrics.items()
        }
        for system in (1, 2)
    ],
}
path = Path(__file__).parent / "fixtures" / "bootstrap.json"
path.write_text(json.dumps(recorded, ensure_ascii=False) + "\n", encoding="utf-8")
