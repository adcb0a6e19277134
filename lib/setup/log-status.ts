/**
 * Logs setup progress to standard error. Standard output is reserved for the command that follows.
 */
export function logStatus(message: string): void {
  process.stderr.write(`buntai: ${message}\n`);
}
