import { LINE_END } from '../../encoding/line-ends';

/** Accumulates the text of a cell or a shared string from SAX events, without furigana (`rPh`). */
export class CellText {
  private text = '';
  private isInText = false;
  private isInFurigana = false;

  onOpenTag(name: string): void {
    if (name === 'rPh') this.isInFurigana = true;
    this.isInText = (name === 't' || name === 'v') && !this.isInFurigana;
  }

  onText(text: string): void {
    if (this.isInText) this.text += text;
  }

  onCloseTag(name: string): void {
    if (name === 'rPh') this.isInFurigana = false;
    this.isInText = false;
  }

  /**
   * Returns and clears the text. Decodes xlsx escapes, such as `_x000D_` for CR, and converts line
   * ends to LF.
   */
  flush(): string {
    const { text } = this;
    this.text = '';
    if (!text.includes('_x') && !text.includes('\r')) return text;
    return text
      .replace(/_x([\dA-Fa-f]{4})_/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
      .split(LINE_END)
      .join('\n');
  }
}
