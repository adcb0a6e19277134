const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

/** The length of `text` in code points, so that a surrogate pair such as 𠮷 counts as 1. */
export function countCodePoints(text: string): number {
  return text.length - (text.match(SURROGATE_PAIR)?.length ?? 0);
}
