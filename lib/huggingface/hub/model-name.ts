/** A model on the Hugging Face Hub. */
export interface ModelName {
  /** The unparsed name, for error messages. */
  readonly text: string;
  /** `owner/name`. */
  readonly repository: string;
  /** A branch, tag or commit, if specified. */
  readonly revision?: string;
}

const SEGMENT_PATTERN = String.raw`\w(?:[\w.-]{0,94}\w)?`;
const MODEL_NAME_PATTERN = new RegExp(
  `^(${SEGMENT_PATTERN}/${SEGMENT_PATTERN})(?:@(${SEGMENT_PATTERN}(?:/${SEGMENT_PATTERN})*))?$`,
);

/** Parses `owner/name` or `owner/name@revision`. Returns `undefined` for any other text. */
export function parseModelName(text: string): ModelName | undefined {
  const [, repository, revision] = MODEL_NAME_PATTERN.exec(text) ?? [];
  // The Hub forbids `--` and `..`, and cache directory names encode `/` as `--`.
  if (!repository || /--|\.\./.test(repository)) return undefined;
  return { text, repository, revision };
}
