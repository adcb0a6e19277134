import type { TrainOptions } from '../../training/train';
import type { ExperimentConfig, RecipeConfig } from './schema';

/** The axes that determine a cell's data. One condition is one row of a results table. */
export interface Condition {
  readonly pairs: number;
  readonly pairing: 'true' | 'shuffled';
  /** The number of unpaired sentences per style, or 0 if the recipe uses no unpaired text. */
  readonly extra: number;
  readonly augment: boolean;
  readonly filter: string;
}

/** One point of a grid: a single training run and its evaluation. */
export interface Cell extends Condition {
  readonly recipe: string;
  readonly seed: number;
}

/** The values to run, by axis. An omitted axis is unrestricted. */
export type Selection = { readonly [Axis in keyof Cell]?: readonly Cell[Axis][] };

/** Returns the cells of all grids, without duplicates. */
export function expandGrids({ grids, recipes }: ExperimentConfig): Cell[] {
  const cells = new Map<string, Cell>();
  for (const grid of grids) {
    const { pairs, pairing, augment, filters: filter, recipes: recipe, seeds: seed } = grid;
    for (const point of getCartesianProduct({ pairing, pairs, augment, filter, seed, recipe })) {
      for (const extra of recipes[point.recipe]!.text ? grid.extra! : [0]) {
        const cell = { ...point, extra };
        cells.set(JSON.stringify(cell), cell);
      }
    }
  }
  return [...cells.values()];
}

function getCartesianProduct<T extends object>(axes: {
  [Axis in keyof T]: readonly T[Axis][];
}): T[] {
  return Object.entries<readonly unknown[]>(axes).reduce(
    (points, [axis, values]) =>
      points.flatMap((point) => values.map((value) => ({ ...point, [axis]: value }))),
    [{} as T],
  );
}

/**
 * Whether `cell` matches `only`. A cell with `extra` 0 matches any selection of `extra`, because it
 * is the baseline of the cells that use unpaired text.
 */
export function isSelected(cell: Cell, only: Selection): boolean {
  return Object.entries<readonly unknown[] | undefined>(only).every(
    ([axis, values]) =>
      !values ||
      values.includes(cell[axis as keyof Cell]) ||
      (axis === 'extra' && cell.extra === 0),
  );
}

/** Returns a label such as `1,000 shuffled pairs + 500 sentences`, unique to the condition. */
export function formatCondition({ pairs, pairing, extra, augment, filter }: Condition): string {
  const formatNumber = (value: number): string => value.toLocaleString('en');
  return [
    `${formatNumber(pairs)} ${pairing === 'true' ? '' : `${pairing} `}pairs`,
    extra > 0 ? ` + ${formatNumber(extra)} sentences` : '',
    augment ? ', augmented' : '',
    filter === 'none' ? '' : `, filter ${filter}`,
  ].join('');
}

type UnpairedText = Pick<TrainOptions, 'sourceText' | 'targetText'>;

/**
 * Converts `recipe` to options of `train`, with the styles of `text` that `recipe.text` selects.
 */
export function getTrainOptions(
  recipe: RecipeConfig,
  text: UnpairedText,
  base: string | undefined,
): Omit<TrainOptions, 'pairs'> {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- destructured to omit them
  const { rewrite, baseline, text: styles, ...options } = recipe;
  return {
    ...options,
    base: recipe.base ? base : undefined,
    sourceText: styles && styles !== 'target' ? text.sourceText : undefined,
    targetText: styles && styles !== 'source' ? text.targetText : undefined,
  };
}
