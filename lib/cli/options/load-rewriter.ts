import { type LoadOptions, Rewriter } from '../../inference/rewriter';
import type { Direction } from '../../model/load';
import { withProgress } from '../output/progress';

/** Loads a model with a progress display. By default, only the direction that `reverse` selects. */
export function loadRewriter(
  model: string,
  { reverse, ...options }: LoadOptions & { readonly reverse?: boolean },
  direction: Direction = reverse ? 'reverse' : 'forward',
): Promise<Rewriter> {
  return withProgress((onProgress) =>
    Rewriter.loadDirection(model, direction, { ...options, onProgress }),
  );
}
