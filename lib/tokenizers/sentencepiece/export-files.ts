import { parseAndValidateModel } from './validate-model-proto';
import { TOKENIZER_FILES, type SentencePieceFiles } from './files';
import { ModelType } from './model-proto';
import { buildTokenizerJson } from './write-tokenizer-json';

/** Returns the tokenizer files for `transformers` 4 and 5, as contents keyed by file name. */
export async function exportTokenizerFiles(
  files: SentencePieceFiles,
): Promise<Record<string, Uint8Array | string>> {
  const { prefix, sentinels: sentinelCount, normalization, cleanUpSpaces = false } = files.settings;
  const model = await parseAndValidateModel(files);
  const isUnigram = model.modelType === ModelType.Unigram;
  const [pad, eos, unknown] = model.pieces.slice(0, 3).map(({ text }) => text);
  const config = {
    // T5Tokenizer in version 5 ignores the files: it disables byte fallback, adds a dummy prefix
    // and collapses spaces. The generic class follows tokenizer.json in both versions.
    tokenizer_class: isUnigram ? 'PreTrainedTokenizerFast' : 'T5Tokenizer',
    model_input_names: ['input_ids', 'attention_mask'],
    pad_token: pad,
    eos_token: eos,
    unk_token: unknown,
    extra_ids: sentinelCount,
    clean_up_tokenization_spaces: cleanUpSpaces,
    buntai: { prefix, normalization },
  };
  return {
    [TOKENIZER_FILES.model]: files.model,
    [TOKENIZER_FILES.config]: `${JSON.stringify(config, null, 2)}\n`,
    ...(isUnigram && {
      [TOKENIZER_FILES.tokenizer]: JSON.stringify(buildTokenizerJson(model, sentinelCount)),
    }),
  };
}
