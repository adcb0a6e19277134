import { fstatSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { createFileError } from '../../io/file-errors';

/** A file that a command reads or writes. */
interface FileReference {
  /** The file's name in error messages. */
  readonly name: string;
  /** A path or a file descriptor. */
  readonly file: string | number;
}

const STANDARD_INPUT: FileReference = { name: 'standard input', file: 0 };
const STANDARD_OUTPUT: FileReference = { name: 'standard output', file: 1 };
const OUTPUT_FLAGS = ['--out', '--report'];
/**
 * Matches the value placeholders of the options that take a file. An option with any other
 * placeholder is not checked.
 */
const FILE_PLACEHOLDER = /<(file(\.\w+)?|pairs)>$/;

/**
 * Rejects a parsed command whose output file is also an input file or another output file.
 * @throws {@link BuntaiError} `OUTPUT_EXISTS`.
 */
export function checkDistinctFiles(command: Command): void {
  const { inputs, outputs } = listFiles(command);
  const outputsById = new Map<string, FileReference>();
  for (const reference of [...outputs, ...inputs]) {
    const id = getFileId(reference.file);
    if (id === undefined) continue;
    const isOutput = outputs.includes(reference);
    const output = outputsById.get(id);
    if (output) {
      throw createFileError(
        'OUTPUT_EXISTS',
        { path: reference.name },
        `this ${isOutput ? 'output' : 'input'} is the same file as ${output.name}. ` +
          'Write the output to another file.',
      );
    }
    if (isOutput) outputsById.set(id, reference);
  }
}

function listFiles(command: Command): Record<'inputs' | 'outputs', FileReference[]> {
  // `processedArgs` includes default values, such as the `-` of `rewrite`.
  const inputPaths = (command.processedArgs as unknown[]).flat();
  const outputs = [STANDARD_OUTPUT];
  for (const option of command.options) {
    const path: unknown = command.getOptionValue(option.attributeName());
    if (typeof path !== 'string' || !FILE_PLACEHOLDER.test(option.flags)) continue;
    if (!OUTPUT_FLAGS.includes(option.long!)) inputPaths.push(path);
    else outputs.push({ name: `${option.long} ${path}`, file: path });
  }
  const inputs = inputPaths
    .filter((path) => typeof path === 'string')
    .map((path) => (path === '-' ? STANDARD_INPUT : { name: path, file: path }));
  return { inputs, outputs };
}

/**
 * Returns the device and inode of a regular file, and `undefined` for anything else: a terminal or
 * /dev/null may be both input and output.
 */
function getFileId(file: string | number): string | undefined {
  try {
    const options = { bigint: true } as const;
    const stats = typeof file === 'number' ? fstatSync(file, options) : statSync(file, options);
    return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
  } catch {
    // The command reports a path that cannot be opened.
    return undefined;
  }
}
