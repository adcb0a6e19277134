import { CORPUS_NAMES, type CorpusName } from './registry';
import { SPLIT_NAMES, type SplitName } from './load-corpus';
import { getFileSize } from '../huggingface/hub/cache';

const ARGUMENT_PATTERN = new RegExp(
  `^(${CORPUS_NAMES.join('|')})(?::(${SPLIT_NAMES.join('|')}))?$`,
);

/**
 * Parses a corpus argument such as `snow-t15` or `snow-t15:valid`. Returns `undefined` for any
 * other text, and if a file of that name exists.
 */
export async function parseCorpusArgument(
  argument: string,
): Promise<{ readonly name: CorpusName; readonly split?: SplitName } | undefined> {
  const [, name, split] = ARGUMENT_PATTERN.exec(argument) ?? [];
  if (!name || (await getFileSize(argument)) !== undefined) return undefined;
  return { name: name as CorpusName, split: split as SplitName | undefined };
}
