/** Trusted markup, which is inserted without escaping. */
export class Html {
  constructor(readonly markup: string) {}
}

/** A value that can be interpolated into a {@link markup} template. */
export type HtmlContent = Html | string | number | undefined | false | readonly HtmlContent[];

/**
 * A tagged template for HTML. Every value that is not {@link Html} is escaped. Attribute values
 * must be in double quotes.
 * @example
 * markup`<td>${'a < b'}</td>`.markup; // '<td>a &#60; b</td>'
 */
export function markup(parts: TemplateStringsArray, ...values: readonly HtmlContent[]): Html {
  return new Html(parts.map((part, index) => part + escapeContent(values[index])).join(''));
}

function escapeContent(value: HtmlContent): string {
  if (value === undefined || value === false) return '';
  if (value instanceof Html) return value.markup;
  if (typeof value === 'object') return value.map(escapeContent).join('');
  // Browsers drop NUL and render other control characters invisibly, so show U+FFFD instead.
  return String(value)
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/(?![\t\n\r])[\p{Cc}\p{Cs}]/gu, '\ufffd');
}
