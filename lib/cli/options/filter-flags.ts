import type { Command } from 'commander';
import type { FilterName } from '../../core/progress';
import {
  type FilterOptions,
  filterOptionsShape,
  getEnabledFilters,
  hasLossFilter,
} from '../../data/filters/filter-options';
import { lossOf } from '../../evaluation/pair-loss';
import type { PlacementOptions } from '../../model/device-config';
import { createNumberParser, createIntegerParser } from './flags';

/** The flags that {@link addFilterOptions} adds. */
export interface FilterFlags extends Omit<FilterOptions, 'pairLoss'> {
  readonly lossModel?: string;
}

/** Adds a flag for each filter. */
export function addFilterOptions(command: Command): Command {
  return command
    .option(
      '--drop-duplicates',
      'Drop a pair whose source and target both equal those of an earlier pair. Default: off.',
    )
    .option(
      '--max-length-difference <n>',
      'Drop a pair whose source and target lengths differ by more than this many ' +
        'characters. Default: no limit.',
      createIntegerParser(filterOptionsShape.maxLengthDifference),
    )
    .option(
      '--keep-share <fraction>',
      'Keep at least this fraction of the pairs, such as 0.8: those with the smallest ' +
        'length difference. Default: all pairs.',
      createNumberParser(filterOptionsShape.keepShare),
    )
    .option(
      '--max-length-ratio <ratio>',
      "Drop a pair if the ratio of its longer side's length to its shorter side's exceeds " +
        'this value. Default: no limit.',
      createNumberParser(filterOptionsShape.maxLengthRatio),
    )
    .option(
      '--min-chrf <score>',
      'Drop a pair if the chrF of its source against its target, from 0 to 100, is below ' +
        'this value. Default: no limit.',
      createNumberParser(filterOptionsShape.minChrf),
    )
    .option(
      '--loss-model <model>',
      'Model that computes the loss of each pair for --max-loss and --keep-loss-share: a ' +
        'directory or a Hugging Face name. Default: none.',
    )
    .option(
      '--max-loss <loss>',
      'Drop a pair whose loss exceeds this value. Requires --loss-model. Default: no limit.',
      createNumberParser(filterOptionsShape.maxLoss),
    )
    .option(
      '--keep-loss-share <fraction>',
      'Keep at least this fraction of the pairs: those with the lowest loss. Requires ' +
        '--loss-model. Default: all pairs.',
      createNumberParser(filterOptionsShape.keepLossShare),
    );
}

/** Converts the filter flags to `FilterOptions`. Returns `undefined` if no filter is enabled. */
export function parseFilterFlags(
  flags: FilterFlags & PlacementOptions,
  command: Command,
): FilterOptions | undefined {
  const { lossModel, device, threads } = flags;
  if (hasLossFilter(flags) !== Boolean(lossModel)) {
    command.error('error: --loss-model must be used together with --max-loss or --keep-loss-share');
  }
  const filterNames = getEnabledFilters(flags);
  if (filterNames.length === 0) return undefined;
  return {
    ...Object.fromEntries(filterNames.map((name) => [name, flags[name]])),
    pairLoss: lossModel ? lossOf(lossModel, { device, threads }) : undefined,
  };
}

/** Returns the flag that enables `filter`, such as `--min-chrf` for `minChrf`. */
export function getFilterFlag(filter: FilterName): string {
  return `--${filter.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
