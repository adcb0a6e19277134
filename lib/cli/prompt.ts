import { createInterface } from 'node:readline';
import type { DetailedOptions } from '../inference/options';
import type { Rewriter } from '../inference/rewriter';
import { describeFailure } from './output/failed-lines';
import type { RewriteFormatter } from './output/format-rewrite';

/** Runs an interactive prompt, with line editing and history, until Ctrl-D or Ctrl-C. */
export async function runPrompt(
  rewriter: Rewriter,
  options: DetailedOptions,
  formatRewrite: RewriteFormatter,
): Promise<void> {
  // An empty call validates `options` before the prompt waits for input.
  await rewriter.rewriteDetailed([], options);
  process.stderr.write('Enter a line to rewrite it. Press Ctrl-D to exit.\n');
  // The prompt is written to stderr, so that stdout can be redirected to a file.
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // For a multi-line paste, the prompt is redrawn only after the last pending line.
  let [pendingLineCount, isClosed] = [0, false];
  terminal.on('line', () => pendingLineCount++).on('close', () => (isClosed = true));
  try {
    terminal.prompt();
    for await (const line of terminal) {
      const rewrite = await rewriter.rewriteDetailed(line, options);
      // Erase the input typed during the rewrite. `terminal.prompt(true)` redraws it.
      if (terminal.terminal && terminal.line !== '') process.stderr.write('\r\x1b[K');
      process.stdout.write(`${formatRewrite(rewrite, line)}\n`);
      for (const reason of new Set(rewrite.failures?.map((failure) => failure.reason)))
        process.stderr.write(`Note: ${describeFailure(reason, options.raw)}\n`);
      if (--pendingLineCount === 0 && !isClosed) terminal.prompt(true);
    }
    process.stderr.write('\n');
  } finally {
    terminal.close();
  }
}
