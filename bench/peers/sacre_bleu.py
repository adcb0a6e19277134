"""The sacreBLEU backend of `buntai bench`."""

import time

import sacrebleu

from serve import serve_requests

# Without MeCab this fails at import, so the peer is reported as missing.
BLEU, CHRF = sacrebleu.BLEU(tokenize="ja-mecab"), sacrebleu.CHRF()


def start() -> str:
    return sacrebleu.__version__


def score(hypotheses: list[str], references: list[str]) -> dict:
    start_time = time.perf_counter()
    bleu, chrf = (metric.corpus_score(hypotheses, [references]).score for metric in (BLEU, CHRF))
    return {"seconds": time.perf_counter() - start_time, "bleu": bleu, "chrf": chrf}


if __name__ == "__main__":
    serve_requests(start, score)
