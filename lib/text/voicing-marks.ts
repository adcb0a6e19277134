/** A kana followed by a combining voicing mark (NFD), as macOS and some PDFs encode が. */
export const DECOMPOSED_KANA = /[ぁ-ゞァ-ヾ][\u3099\u309a]/gu;

/** Composes each decomposed kana of `text` (NFC), the form that MeCab's dictionary uses. */
export function composeVoicingMarks(text: string): string {
  return text.replace(DECOMPOSED_KANA, (kana) => kana.normalize());
}
