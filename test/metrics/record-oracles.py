"""Records the sacreBLEU and NLTK scores of CORPORA into fixtures/oracles.json.

    pip install 'sacrebleu[ja]' nltk
    python test/metrics/record-oracles.py && npx prettier --write test/metrics/fixtures/oracles.json

The sentences are model-written.
"""

import json
import statistics
import unicodedata
from pathlib import Path

import nltk
import sacrebleu
from nltk.translate.meteor_score import meteor_score
from sacrebleu.metrics import BLEU, CHRF

# Each row is a hypothesis, then its references.
CORPORA = {
    "Japanese prose": [
        ["朝のうちに洗濯を済ませておきます。", "朝のうちに洗濯を済ませておきますね。"],
        ["この橋は去年の台風で壊れた。", "この橋は昨年の台風で壊れました。"],
        ["すみません、砂糖を取ってもらえますか？", "恐れ入りますが、お砂糖を取っていただけますか？"],
        ["祖母は毎晩、日記を書いています。", "祖母は毎晩、日記を書いています。"],
        ["分かった。", "承知しました。"],
        ["猫が猫を追って、猫が逃げた。", "猫が逃げて、猫が猫を追いました。"],
        ["", "図書館は月曜日が休みです。"],
        ["東京特許許可局は実在しません。", ""],
    ],
    "several references": [
        ["荷物は明日届きます。", "荷物は明日届きます。", "お荷物は明日お届けします。"],
        ["少し待ってください。", "少々お待ちください。", "しばらくお待ちください。", "待って。"],
        ["会議を三時に始めます。", "会議は三時から始めます。"],
        ["傘を忘れないで。", "", "傘をお忘れなく。"],
    ],
    "unusual characters and spaces": [
        ["\u3000𠮷野さんは\u3000ﾗｰﾒﾝが好きです🍜 ", "𠮷野さんはラーメンが好きです🍜"],
        ["値段は３，０００円です！", "値段は3,000円です!"],
        ["\ufeffか\u3099っこうへ\u0085行きます\u001c。", "がっこうへ\u00a0行きます。"],
        ["一行目です。\n二行目\tです。\r", "一行目です。 二行目です。"],
        [" \u3000 ", "①㈱…"],
    ],
    "Latin text": [
        ["新しい Models を PDF で connected した。", "新しい model を pdf で connecting しました。"],
        ["The cats were running, and jumped (twice).", "the cat runs and jumps twice."],
        ["A&amp;B sold 1,200.50 units in 3-4 days...", "A&B sold 1,200.50 units in 3 - 4 days."],
        ["&amp;lt;b&gt; <skipped>well-\nknown, it's 5.", "<b> &quot;wellknown&quot; , it's 5 .-\n"],
        ["İstanbul ΟΔΟΣ a.b,c 1.,2 x[0]/{y}~_^`@", "i̇stanbul οδος a . b 1 . , 2 x [ 0 ]"],
    ],
}


class NoWordNet:
    """Disables METEOR's synonym stage."""

    def synsets(self, _word):
        return []


def compute_scores(rows, tokenizer, normalize):
    if normalize:
        rows = [[unicodedata.normalize("NFKC", text) for text in row] for row in rows]
    hypotheses = [row[0] for row in rows]
    streams = [
        [row[index] if index < len(row) else None for row in rows]
        for index in range(1, max(map(len, rows)))
    ]
    bleu = BLEU(tokenize=tokenizer)
    sentence_bleu = BLEU(tokenize=tokenizer, effective_order=True)

    def tokenize(text):
        return bleu.tokenizer(text.rstrip()).split()

    per_sentence = [
        {
            "bleu": sentence_bleu.sentence_score(hypothesis, references).score,
            "chrf": CHRF().sentence_score(hypothesis, references).score,
            "meteor": meteor_score(
                [tokenize(text) for text in references], tokenize(hypothesis), wordnet=NoWordNet()
            ),
        }
        for hypothesis, *references in rows
    ]
    meteor = [scores["meteor"] for scores in per_sentence]
    corpus = bleu.corpus_score(hypotheses, streams)
    return {
        "bleu": corpus.score,
        "chrf": CHRF().corpus_score(hypotheses, streams).score,
        "meteor": statistics.fmean(meteor),
        "bleuDetails": {
            "correct": corpus.counts,
            "total": corpus.totals,
            "precisions": corpus.precisions,
            "brevityPenalty": corpus.bp,
            "hypothesisLength": corpus.sys_len,
            "referenceLength": corpus.ref_len,
        },
        "meteorSpread": {
            "minimum": min(meteor),
            "maximum": max(meteor),
            "mean": statistics.fmean(meteor),
            "deviation": statistics.pstdev(meteor),
        },
        "perSentence": per_sentence,
    }


def main():
    runs = [
        (corpus, tokenizer, False)
        for corpus in CORPORA
        for tokenizer in ("ja-mecab", "char", "13a", "none")
    ] + [("unusual characters and spaces", "ja-mecab", True)]
    oracles = {
        "script": "test/metrics/record-oracles.py",
        "versions": {"sacrebleu": sacrebleu.__version__, "nltk": nltk.__version__},
        "corpora": CORPORA,
        "runs": [
            {
                "corpus": corpus,
                "options": {"tokenizer": tokenizer, "normalize": normalize},
                "expected": compute_scores(CORPORA[corpus], tokenizer, normalize),
            }
            for corpus, tokenizer, normalize in runs
        ],
    }
    path = Path(__file__).parent / "fixtures" / "oracles.json"
    path.write_text(json.dumps(oracles, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    main()
