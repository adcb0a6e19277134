import { formatSentinel } from './info';
import { type ModelProto, PieceType } from './model-proto';

const EOS_TOKEN = '</s>';

function createReplaceStep(
  pattern: { String: string } | { Regex: string },
  content: string,
): object {
  return { type: 'Replace', pattern, content };
}

function buildNormalizers({
  precompiledCharsmap,
  removeExtraWhitespaces,
  addDummyPrefix,
}: ModelProto): object[] {
  const steps: object[] = [];
  if (precompiledCharsmap.length > 0) {
    const precompiled_charsmap = Buffer.from(precompiledCharsmap).toString('base64');
    // Unlike SentencePiece, the Precompiled step does not compose ｶﾞ or か + U+3099, so NFC follows
    // it.
    steps.push({ type: 'Precompiled', precompiled_charsmap }, { type: 'NFC' });
  }
  if (removeExtraWhitespaces) {
    steps.push(
      createReplaceStep({ Regex: ' {2,}' }, ' '),
      createReplaceStep({ Regex: '\\A | \\z' }, ''),
    );
  }
  if (addDummyPrefix) steps.push({ type: 'Prepend', prepend: '▁' });
  return [...steps, createReplaceStep({ String: ' ' }, '▁')];
}

function buildDecoders({ byteFallback, addDummyPrefix }: ModelProto): object[] {
  return [
    ...(byteFallback ? [{ type: 'ByteFallback' }] : []),
    { type: 'Fuse' },
    createReplaceStep({ String: '▁' }, ' '),
    ...(addDummyPrefix ? [{ type: 'Strip', content: ' ', start: 1, stop: 0 }] : []),
  ];
}

function buildSequenceTemplate(id: 'A' | 'B'): object[] {
  return [{ Sequence: { id, type_id: 0 } }, { SpecialToken: { id: EOS_TOKEN, type_id: 0 } }];
}

/**
 * Builds a `tokenizer.json` equivalent to the unigram `model`, with `sentinelCount` appended
 * sentinels.
 */
export function buildTokenizerJson(model: ModelProto, sentinelCount: number): object {
  const sentinelPieces = Array.from({ length: sentinelCount }, (_, index) => ({
    text: formatSentinel(sentinelCount - 1 - index),
    score: 0,
    type: PieceType.Control,
  }));
  const pieces = [...model.pieces, ...sentinelPieces];
  const addedTokens = pieces.flatMap(({ text: content, type }, id) =>
    type === PieceType.Control || type === PieceType.Unknown
      ? [
          {
            id,
            content,
            single_word: false,
            lstrip: false,
            rstrip: false,
            normalized: false,
            special: true,
          },
        ]
      : [],
  );
  return {
    version: '1.0',
    truncation: null,
    padding: null,
    added_tokens: addedTokens,
    normalizer: { type: 'Sequence', normalizers: buildNormalizers(model) },
    pre_tokenizer: null,
    post_processor: {
      type: 'TemplateProcessing',
      single: buildSequenceTemplate('A'),
      pair: [...buildSequenceTemplate('A'), ...buildSequenceTemplate('B')],
      special_tokens: { [EOS_TOKEN]: { id: EOS_TOKEN, ids: [1], tokens: [EOS_TOKEN] } },
    },
    decoder: { type: 'Sequence', decoders: buildDecoders(model) },
    model: {
      type: 'Unigram',
      unk_id: 2,
      vocab: pieces.map(({ text, score }) => [text, score]),
      byte_fallback: model.byteFallback,
    },
  };
}
