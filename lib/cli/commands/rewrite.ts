import { type Command, Option } from 'commander';
import { readLines } from '../../data/read-lines';
import { streamLines } from '../../data/stream-lines';
import type { PlacementOptions } from '../../model/device-config';
import { decodingOptionsShape, type DetailedOptions } from '../../inference/options';
import type { Rewriter } from '../../inference/rewriter';
import { FailedLines } from '../output/failed-lines';
import {
  addDecodingOptions,
  addDeviceOptions,
  type DecodingFlags,
  createIntegerParser,
} from '../options/flags';
import {
  type RewriteFormatter,
  createRewriteFormatter,
  type FormatFlags,
} from '../output/format-rewrite';
import { LineWriter } from '../output/line-writer';
import { loadRewriter } from '../options/load-rewriter';
import { withProgress } from '../output/progress';

interface RewriteFlags extends DecodingFlags, PlacementOptions, FormatFlags {
  readonly keepFile?: string;
  readonly nBest?: number;
}

/** Adds `buntai rewrite`. */
export function addRewriteCommand(program: Command): void {
  const command = program
    .command('rewrite')
    .argument('<model>', 'Model to rewrite with: a directory or a Hugging Face name.')
    .argument(
      '[file]',
      'Input text file, or - for standard input, which starts a prompt on a terminal.',
      '-',
    )
    .addOption(
      new Option(
        '--diff',
        'Mark deleted and inserted text in each line. Default: print the rewrite only.',
      ).conflicts(['json', 'nBest']),
    )
    .option(
      '--json',
      'Print { text, score, edits, truncated } as JSON for each line. Default: print the ' +
        'rewrite only.',
    )
    .addOption(
      new Option(
        '--n-best <n>',
        'Add up to this many candidates to each JSON line. Implies --json. Default: none.',
      )
        .argParser(createIntegerParser(decodingOptionsShape.beams))
        .implies({ json: true }),
    )
    .option(
      '--keep-file <file>',
      'File of terms that no edit may change, one on each line. Default: none.',
    )
    .action(runRewrite);
  addDeviceOptions(addDecodingOptions(command));
}

async function runRewrite(model: string, file: string, flags: RewriteFlags): Promise<void> {
  const { json, diff, keepFile, device, threads, precision, prefix, reverse, ...decodingFlags } =
    flags;
  const keepFileLines = keepFile === undefined ? [] : await readLines(keepFile);
  const keep = [
    ...(decodingFlags.keep ?? []),
    ...keepFileLines.map((term) => term.trim()).filter(Boolean),
  ];
  const options = { ...decodingFlags, keep };
  const rewriter = await loadRewriter(model, { device, threads, precision, prefix, reverse });
  const formatRewrite = createRewriteFormatter({ json, diff });
  if (file !== '-' || !process.stdin.isTTY)
    return rewriteLines(rewriter, file, options, formatRewrite);
  const { runPrompt: prompt } = await import('../prompt.js');
  return prompt(rewriter, options, formatRewrite);
}

async function rewriteLines(
  rewriter: Rewriter,
  file: string,
  options: DetailedOptions,
  formatRewrite: RewriteFormatter,
): Promise<void> {
  const abortController = new AbortController();
  // The source lines that have been read but whose rewrites are not yet written, by line number.
  const pendingSources = new Map<number, string>();
  let [readCount, writtenCount, estimatedLineCount] = [0, 0, Infinity];
  async function* readSourceLines(): AsyncGenerator<string> {
    for await (const batch of streamLines(
      file === '-' ? process.stdin : file,
      abortController.signal,
    )) {
      estimatedLineCount = batch.estimatedLineCount;
      for (const line of batch.lines) {
        pendingSources.set(++readCount, line);
        yield line;
      }
    }
  }
  const output = new LineWriter(process.stdout);
  const failedLines = new FailedLines(options.raw);
  try {
    await withProgress(async (showProgress) => {
      // On a terminal, a progress bar would be interleaved with the output lines.
      const onProgress = process.stdout.isTTY
        ? undefined
        : (): void =>
            showProgress({ type: 'lines', done: writtenCount, total: estimatedLineCount });
      const rewrites = rewriter.rewriteDetailedStream(readSourceLines(), {
        ...options,
        onProgress,
      });
      for await (const rewrite of rewrites) {
        failedLines.add(++writtenCount, rewrite);
        output.write(formatRewrite(rewrite, pendingSources.get(writtenCount)!));
        pendingSources.delete(writtenCount);
        if (process.stdout.writableNeedDrain) await output.waitForDrain();
      }
    });
  } finally {
    // Cancel the pending read, so that an error is reported without waiting for an idle pipe.
    abortController.abort();
    output.flush();
    process.stderr.write(failedLines.formatSummary());
  }
}
