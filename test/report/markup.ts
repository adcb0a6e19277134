const NAMED_ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"' };

/** Returns the text content of each `tag` element, with entities decoded. */
export function getElementTexts(markup: string, tag: string): string[] {
  return [...markup.matchAll(new RegExp(`<${tag}(?: [^>]*)?>(.*?)</${tag}>`, 'gs'))].map(
    ([, inner]) =>
      inner
        .replace(/<[^>]*>/g, '')
        .replace(
          /&(?:#(\d+)|(\w+));/g,
          (_, code, name) => NAMED_ENTITIES[name] ?? String.fromCharCode(code),
        ),
  );
}

/** Returns the contents of a page's download links, by file name. */
export function getDownloads(html: string): Record<string, string> {
  const links = html.matchAll(/download="([^"]*)" href="data:[^,]*,([^"]*)"/g);
  return Object.fromEntries(
    [...links].map(([, file, data]) => [file, Buffer.from(data, 'base64').toString()]),
  );
}
