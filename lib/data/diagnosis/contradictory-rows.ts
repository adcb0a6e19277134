import type { Pair } from '../pair';
import type { Finding, Incremental } from './finding';

/**
 * Finds the sources that one row rewrites and another leaves unchanged. The minority rows are
 * defective, and on a tie the unchanged ones. Different rewrites of one source are valid; if those
 * outnumber or equal the contradictions, an unchanged target is treated as another reference.
 */
export function* findContradictoryRows(pairs: readonly Pair[]): Incremental<Finding[]> {
  const firstIndices = new Map<string, number>();
  const groups = new Map<number, number[]>();
  for (const [index, { source }] of pairs.entries()) {
    const firstIndex = firstIndices.getOrInsert(source, index);
    if (firstIndex !== index) groups.getOrInsert(firstIndex, [firstIndex]).push(index);
    yield;
  }
  const conflictingIndices = new Map<number, number>();
  let [contradictoryCount, multiReferenceCount] = [0, 0];
  for (const group of groups.values()) {
    const [unchanged, rewritten]: [number[], number[]] = [[], []];
    const rewrites = new Set<string>();
    for (const index of group) {
      const { source, target } = pairs[index]!;
      (source === target ? unchanged : rewritten).push(index);
      if (source !== target) rewrites.add(target);
      yield;
    }
    if (rewrites.size > 1) {
      multiReferenceCount++;
    } else if (unchanged.length > 0 && rewritten.length > 0) {
      contradictoryCount++;
      const [minority, majority] =
        unchanged.length > rewritten.length ? [rewritten, unchanged] : [unchanged, rewritten];
      for (const index of minority) conflictingIndices.set(index, majority[0]!);
    }
  }
  if (multiReferenceCount >= contradictoryCount) return [];
  return [
    {
      kind: 'contradictory',
      indices: [...Uint32Array.from(conflictingIndices.keys()).sort()],
      describe(index, getLine) {
        const line = getLine(conflictingIndices.get(index)!);
        return pairs[index]!.source === pairs[index]!.target
          ? `it leaves unchanged the source that line ${line} rewrites`
          : `it rewrites the source that line ${line} leaves unchanged`;
      },
    },
  ];
}
