import fc from 'fast-check';
import { readPairs } from '../../lib/data/read-pairs';
import { joinSequences, splitSequences } from '../../lib/native/sequences';
import { tokenizeWithMecab } from '../../lib/tokenizers/mecab';
import { openWordTokenizer } from '../../lib/tokenizers/word-tokenizer';
import { SAMPLE_PATH } from '../polite';
import { anyText } from '../texts';

const wellFormedText = anyText.map((text) => text.toWellFormed());

async function encodeAndDecode(architecture, source: string, target: string) {
  const trainedTokenizer = await openWordTokenizer(architecture, {});
  // An edit of a content word requires 2 training examples.
  await trainedTokenizer.addTrainingPairs([source, source], [target, target]);
  await trainedTokenizer.fitProposer();
  const serializedVocabulary = JSON.parse(
    JSON.stringify(await trainedTokenizer.serializeVocabulary()),
  );
  const tokenizer = await openWordTokenizer(architecture, {
    serializedVocabulary,
    serializedCounts: await trainedTokenizer.serializeCounts?.(),
  });
  const [tokens] = splitSequences((await trainedTokenizer.encodePairs([source], [target])).targets);
  return (await tokenizer.decode([source], joinSequences([tokens.slice(0, -1)])))[0];
}

describe.each([
  { family: 'edit' },
  { family: 'transformer' },
  { family: 'transformer', placeholderCount: 4 },
])('the tokenizer of %o', (architecture) => {
  test('loses no character or space of any target, including after serialization', async () => {
    const property = fc.asyncProperty(
      wellFormedText,
      wellFormedText,
      async (source, unrelatedText) => {
        for (const target of [unrelatedText, source, source + unrelatedText]) {
          expect(await encodeAndDecode(architecture, source, target)).toBe(target);
        }
      },
    );
    await fc.assert(property, {
      seed: 1,
      numRuns: architecture.family === 'edit' ? 30 : 200,
      examples: [['。　▁', '']],
    });
  });

  test('keeps the text that MeCab drops after 70,000 spaces', async () => {
    const text = `雨${' '.repeat(70_000)}雪 `;
    expect(await encodeAndDecode(architecture, text, text)).toBe(text);
  });

  test('trains and encodes identically with 1 and 3 threads', async () => {
    const pairs = (await readPairs(SAMPLE_PATH)).slice(0, 200);
    const sides = [pairs.map(({ source }) => source), pairs.map(({ target }) => target)] as const;
    const trainAndEncode = async (threads: number) => {
      const tokenizer = await openWordTokenizer(architecture, {}, { threads });
      await tokenizer.addTrainingPairs(...sides);
      await tokenizer.addUnpairedText('target', sides[1].toReversed());
      await tokenizer.fitProposer();
      const encodedPairs = await tokenizer.encodePairs(...sides);
      const outputs = splitSequences(encodedPairs.targets).map((tokens) => tokens.slice(0, 1));
      return JSON.stringify([
        await tokenizer.serializeVocabulary(),
        await tokenizer.serializeCounts?.(),
        encodedPairs,
        await tokenizer.encodeSources(sides[0]),
        await tokenizer.decode(sides[0], joinSequences(outputs)),
      ]);
    };
    expect((await trainAndEncode(3)) === (await trainAndEncode(1))).toBe(true);
  });

  test('does not extend its vocabulary when encoding', async () => {
    const tokenizer = await openWordTokenizer(architecture, {});
    await tokenizer.addTrainingPairs(['雨だ。'], ['雨です。']);
    const initialVocabulary = await tokenizer.serializeVocabulary();
    await tokenizer.encodePairs(['雪が降る。'], ['雪が降ります。']);
    expect(await tokenizer.serializeVocabulary()).toEqual(initialVocabulary);
  });
});

test('placeholders copy unknown words from the source, and produce no other word', async () => {
  const tokenizer = await openWordTokenizer({ family: 'transformer', placeholderCount: 4 }, {});
  await tokenizer.addTrainingPairs(['犬と猫', '鳥と馬'], ['猫と犬', '馬と鳥']);
  const [tokens] = splitSequences(
    (await tokenizer.encodePairs(['札幌とiPad'], ['iPadと札幌'])).targets,
  );
  const output = joinSequences([tokens.slice(0, -1)]);
  expect(await tokenizer.decode(['札幌とiPad'], output)).toEqual(['iPadと札幌']);
  expect(await tokenizer.decode(['と'], output)).toEqual(['']);
});

test("tokenization matches the example in MeCab's documentation", async () => {
  expect(await tokenizeWithMecab(['すもももももももものうち'])).toEqual([
    'すもも も もも も もも の うち',
  ]);
});

test('a token-level edit is reverted if it produces an invalid word', async () => {
  const tokenizer = await openWordTokenizer({ family: 'edit' }, {});
  await tokenizer.addTrainingPairs(
    ['書く', '使う', '帰らない'],
    ['書きます', '使います', '帰らないです'],
  );
  const { insertions } = await tokenizer.serializeVocabulary();
  const [keepAction, deleteAction, firstInsertAction] = [2, 3, 8];
  const replaceEnding = (...subwords: string[]) => {
    const insertActions = subwords.map(
      (subword) => firstInsertAction + insertions.indexOf(subword),
    );
    return [keepAction, keepAction, keepAction, deleteAction, ...insertActions, keepAction];
  };
  const outputs = [replaceEnding('き', 'ます'), replaceEnding('い', 'ます'), replaceEnding('です')];
  const sources = outputs.map(() => '歌を聴く。');
  expect(await tokenizer.decode(sources, joinSequences(outputs))).toEqual([
    '歌を聴きます。',
    '歌を聴く。',
    '歌を聴く。',
  ]);
});

test('proposals are dropped only with a proposalDropout', async () => {
  const tokenizer = await openWordTokenizer({ family: 'edit' }, {});
  const sources = Array.from({ length: 200 }, (_, index) => `${index}日は雨だ。`);
  const targets = sources.map((source) => source.replace('だ', 'です'));
  await tokenizer.addTrainingPairs(sources.slice(0, 20), targets.slice(0, 20));
  await tokenizer.fitProposer();
  const heldOut = [sources.slice(20), targets.slice(20)] as const;
  const expected = splitSequences(await tokenizer.encodeSources(heldOut[0])).map(String);
  const measureDropout = async (proposalDropout?: number) => {
    const rows = splitSequences((await tokenizer.encodePairs(...heldOut, proposalDropout)).sources);
    return rows.filter((row, index) => String(row) !== expected[index]).length / rows.length;
  };
  expect(await measureDropout()).toBe(0);
  // Three standard deviations of a binomial proportion of 180 pairs are 0.1.
  expect(Math.abs((await measureDropout(0.25)) - 0.25)).toBeLessThan(0.1);
  expect(await measureDropout(1)).toBe(1);
});

test.each([
  ['ありますか。', 'ありますでしょうか。', true],
  ['ありましたか。', 'ありましたでしょうか。', true],
  ['雨でしたか。', '雨でしたでしょうか。', true],
  ['雨ですか。', '雨ですでしょうか。', false],
  ['ありますか。', 'ありますですか。', false],
  ['ありましたか。', 'ありましたですか。', false],
  ['ありますでしょうか。', 'ありますですでしょうか。', false],
])('the edit of %s into %s passes the grammar check: %s', async (source, target, isGrammatical) => {
  expect(await encodeAndDecode({ family: 'edit' }, source, target)).toBe(
    isGrammatical ? target : source,
  );
});

test('an edit that MeCab tokenizes as part of an unknown word is reverted', async () => {
  const thanks = 'ありがとう';
  const tokenizer = await openWordTokenizer({ family: 'edit' }, {});
  await tokenizer.addTrainingPairs([thanks, '雨'], [`${thanks}ございます`, '雨ですか']);
  await tokenizer.fitProposer();
  const { insertions } = await tokenizer.serializeVocabulary();
  const [keepAction, firstInsertAction] = [2, 8];
  const getInsertActions = (...subwords: string[]) =>
    subwords.map((subword) => firstInsertAction + insertions.indexOf(subword));
  const question = [keepAction, ...getInsertActions('です', 'か')];
  const output = [
    keepAction,
    ...getInsertActions('ござい', 'ます'),
    ...question,
    ...question,
    keepAction,
  ];
  expect(await tokenizer.decode([thanks.repeat(4)], joinSequences([output]))).toEqual([
    thanks.repeat(4),
  ]);
});
