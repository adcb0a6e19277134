/** Whether the dotted `version` precedes `reference` numerically: 2.9 is older than 2.11. */
export function isOlderVersion(version: string, reference: string): boolean {
  return version.localeCompare(reference, 'en', { numeric: true }) < 0;
}
