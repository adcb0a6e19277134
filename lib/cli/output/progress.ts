import { SingleBar } from 'cli-progress';
import { formatValue } from '../../core/options';
import type { ProgressEvent, Stage } from '../../core/progress';
import { getFilterFlag } from '../options/filter-flags';

// A terminal shows a bar only after `BAR_DELAY_MS`. Any other stream gets at most one status line
// every `LINE_INTERVAL_MS`.
const BAR_DELAY_MS = 300;
const LINE_INTERVAL_MS = 10_000;
const MAX_DEFECTS_SHOWN = 10;

const STAGE_MESSAGES: Record<Stage, string> = {
  'free generation':
    'The targets overlap little with their sources. Training a free-generation model.',
  'with text': 'Retraining with the vocabulary of the unpaired text.',
  reverse: 'Training the reverse model.',
  together: 'Training both directions jointly on the unpaired text.',
};

/** `done` output lines have been written. `total` is an estimate, and `Infinity` for a pipe. */
interface LinesEvent {
  readonly type: 'lines';
  readonly done: number;
  readonly total: number;
}

type DisplayEvent = ProgressEvent | LinesEvent;

interface ProgressStatus {
  readonly done: number;
  readonly total: number;
  readonly text: string;
}

/** Formats the note that names the sheet being read and the workbook's other sheets. */
export function formatSheetNote({
  path,
  sheet,
  others,
}: Extract<DisplayEvent, { type: 'sheet' }>): string {
  return `${path}: reading the sheet ${formatValue(sheet)}. --sheet chooses another: ${formatValue(others)}.`;
}

/** Displays progress on standard error: a bar on a terminal, and periodic lines otherwise. */
class ProgressDisplay {
  private bar: SingleBar | undefined;
  private lastPrintTime = performance.now();
  private validLossText = '';

  show(event: DisplayEvent): void {
    const status = this.handleEvent(event);
    if (!status) return;
    const elapsedMs = performance.now() - this.lastPrintTime;
    if (!process.stderr.isTTY) {
      if (elapsedMs > LINE_INTERVAL_MS) this.printLine(status.text);
    } else if (this.bar) {
      this.bar.setTotal(status.total);
      this.bar.update(status.done, status);
    } else if (elapsedMs > BAR_DELAY_MS) {
      // `linewrap: true` leaves the terminal's mode unchanged, so Ctrl-C needs no cleanup.
      const options = {
        format: '{bar} {text}',
        barsize: 16,
        clearOnComplete: true,
        linewrap: true,
      };
      this.bar = new SingleBar({ ...options, barCompleteChar: '█', barIncompleteChar: '░' });
      this.bar.start(status.total, status.done, status);
    }
  }

  close(): void {
    this.bar?.stop();
    this.bar = undefined;
  }

  private printLine(line: string): void {
    this.close();
    this.lastPrintTime = performance.now();
    process.stderr.write(`${line}\n`);
  }

  /** Prints the message of a one-time event, or returns the status that a recurring event sets. */
  private handleEvent(event: DisplayEvent): ProgressStatus | void {
    const formatNumber = (value: number): string => value.toLocaleString('en');
    switch (event.type) {
      case 'skipped':
        return this.printLine(`${event.path}:${event.line}: skipped, as ${event.reason}.`);
      case 'diagnosis': {
        const { path, dropped, total } = event;
        for (const { line, kind, reason } of dropped.slice(0, MAX_DEFECTS_SHOWN))
          this.printLine(`${path}:${line}: dropped (${kind}), as ${reason}.`);
        const hint = dropped.length > MAX_DEFECTS_SHOWN ? '; `buntai data --json` lists them' : '';
        return this.printLine(
          `${path}: ${formatNumber(dropped.length)} of ${formatNumber(total)} pairs dropped as defective${hint}.`,
        );
      }
      case 'sheet':
        return this.printLine(formatSheetNote(event));
      case 'download': {
        const [done, total] = [event.done, event.total].map((size) => Math.ceil(size / 1e6));
        return { ...event, text: `downloading ${event.file}, ${done} of ${total} MB` };
      }
      case 'rateLimit':
        return this.printLine(
          `${event.host}: rate limit exceeded. Retrying in ${event.seconds} s.`,
        );
      case 'damaged':
        return this.printLine(
          `${event.path}: the lines in ${formatNumber(event.bytes)} bytes from byte ` +
            `${formatNumber(event.offset)} are skipped, as ${event.reason}.`,
        );
      case 'vocabulary':
        return this.printLine(
          `Training a vocabulary on ${formatNumber(event.sentences)} sentences.`,
        );
      case 'filter': {
        const { filter, dropped, total, threshold } = event;
        const thresholdText =
          threshold === undefined ? '' : `, those above ${formatNumber(threshold)}`;
        return this.printLine(
          `${getFilterFlag(filter)} dropped ${formatNumber(dropped)} of ${formatNumber(total)} pairs${thresholdText}.`,
        );
      }
      case 'translate': {
        const { to, done, total, cached } = event;
        const counts = `${formatNumber(done)} of ${formatNumber(total)}, ${formatNumber(cached)} from the cache`;
        return {
          done,
          total,
          text: `translating into ${to === 'en' ? 'English' : 'Japanese'}, ${counts}`,
        };
      }
      case 'task':
        this.validLossText = '';
        return this.printLine(`[${event.done} of ${event.total} cells done] ${event.task}`);
      case 'archive':
        return this.printLine(
          `Moved the results of another version of buntai to ${event.path}. Its cells are not reused.`,
        );
      case 'rendezvous':
        return this.printLine(
          `Rank ${event.rank} of ${event.worldSize} has waited ${Math.round(event.seconds)} s for the ` +
            `other ranks at ${event.address}. Check that all were started with that address.`,
        );
      case 'resume':
        return this.printLine(
          `Resuming from a checkpoint, ${Math.round(event.seconds)} s into the run.`,
        );
      case 'checkpoint':
        return;
      case 'stage':
        this.validLossText = '';
        return this.printLine(STAGE_MESSAGES[event.stage]);
      case 'start': {
        const { parameters, trainPairs, validPairs, device, precision, ranks } = event;
        const distributedText = ranks ? `, ${ranks.size} processes over ${ranks.backend}` : '';
        const trainText =
          trainPairs === undefined ? 'the text' : `${formatNumber(trainPairs)} pairs`;
        const validText = formatNumber(validPairs) + (trainPairs === undefined ? ' sentences' : '');
        return this.printLine(
          `Training ${formatNumber(parameters)} parameters on ${trainText}, validating on ${validText} ` +
            `(${device}, ${precision}${distributedText}).`,
        );
      }
      case 'epoch':
        this.validLossText = `, validation ${event.validLoss.toFixed(3)}`;
        return;
      case 'step': {
        const { epoch, step, maxSteps, loss } = event;
        const text = `epoch ${epoch}, step ${step}, loss ${loss.toFixed(3)}${this.validLossText}`;
        return { done: step, total: maxSteps, text };
      }
      case 'resample':
        return {
          ...event,
          text: `resampled ${formatNumber(event.done)} of ${formatNumber(event.total)} times`,
        };
      case 'lines':
        return { ...event, text: `rewrote ${formatNumber(event.done)} lines` };
      case 'rewrite':
      case 'loss':
      case 'score': {
        const verb = event.type === 'rewrite' ? 'rewrote' : 'scored';
        return {
          ...event,
          text: `${verb} ${formatNumber(event.done)} of ${formatNumber(event.total)}`,
        };
      }
    }
  }
}

/** Runs `operation` with an `onProgress` that displays its events. The bar is always cleared. */
export async function withProgress<T>(
  operation: (onProgress: (event: DisplayEvent) => void) => Promise<T>,
): Promise<T> {
  const display = new ProgressDisplay();
  try {
    return await operation((event) => display.show(event));
  } finally {
    display.close();
  }
}
