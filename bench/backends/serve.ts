import { createInterface } from 'node:readline';
import { getErrorMessage } from '../../lib/core/errors';

/**
 * For each JSON request line on stdin, runs the function named by `call` and writes its result as a
 * JSON line.
 */
export async function serveRequests(
  functions: Readonly<Record<string, (request: never) => Promise<unknown>>>,
): Promise<void> {
  // Redirect library logging to stderr, so that it is not parsed as a response.
  console.log = console.info = console.error;
  try {
    for await (const line of createInterface(process.stdin)) {
      const { call, ...request } = JSON.parse(line) as { call: string };
      const response = await functions[call]!(request as never);
      process.stdout.write(`${JSON.stringify(response ?? null)}\n`);
    }
  } catch (error) {
    process.stderr.write(`${getErrorMessage(error).split('\n')[0]}\n`, () => process.exit(1));
  }
}
