import type { EChartsOption, LineSeriesOption, XAXisComponentOption } from 'echarts';

/** A plot as plain data, which can be cloned to the rendering thread. */
export interface Plot {
  /** Rendered above the plot. It also determines the SVG file name. */
  readonly title: string;
  /** In pixels. */
  readonly width: number;
  readonly height: number;
  /**
   * User text must pass through {@link sanitizeLabel}, and must not be used in a `formatter` or
   * with `rich`, where ECharts parses braces as template syntax.
   */
  readonly option: EChartsOption;
}

/** Plot widths in pixels, for one and for two plots per row. */
export const PLOT_WIDTH = { full: 960, half: 472 } as const;

/** The color of text and of baseline lines. */
export const FOREGROUND_COLOR = '#333a45';

/** Japanese fonts come first, so that kanji are not rendered with Chinese glyphs. */
export const FONT_FAMILY =
  "'Hiragino Sans', 'Yu Gothic UI', Meiryo, 'Noto Sans CJK JP', 'Noto Sans JP', sans-serif";

// The Okabe-Ito palette, which is distinguishable with color vision deficiency.
const SERIES_COLORS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#000000'];

const MAX_LABEL_CHARACTERS = 60;
const FONT_SIZE = 12;
const MARGIN = 16;
// Pixels reserved right of the title for the page's download link.
const LINK_WIDTH = 120;
const LEGEND_LAYOUT = { top: 38, rowHeight: 26, gap: 20, iconWidth: 30 };

/** Returns the color of series `index`. */
export function getSeriesColor(index: number): string {
  return SERIES_COLORS[index % SERIES_COLORS.length]!;
}

/** Replaces control characters and characters invalid in XML with spaces, and truncates `text`. */
export function sanitizeLabel(text: string): string {
  // ECharts caches text widths in a plain object, where a key such as `__proto__` corrupts every
  // element.
  if (text in Object.prototype) return `${text}\u200b`;
  const characters = [...text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, ' ')];
  if (characters.length <= MAX_LABEL_CHARACTERS) return characters.join('');
  return `${characters.slice(0, MAX_LABEL_CHARACTERS - 1).join('')}…`;
}

/** Returns non-empty, unique labels, because ECharts identifies a series by its name. */
export function makeUniqueLabels(texts: readonly string[]): string[] {
  const labels = texts.map(sanitizeLabel);
  return labels.map((text, index) =>
    text !== '' && labels.indexOf(text) === index ? text : `${text} (${index + 1})`,
  );
}

/** Builds a numeric axis with `name` centered along it. */
export function buildValueAxis(name: string): Pick<
  XAXisComponentOption,
  'name' | 'nameLocation' | 'nameGap' | 'splitLine'
> & {
  readonly type: 'value';
} {
  const splitLine = { lineStyle: { color: '#e8ebef' } };
  return {
    type: 'value',
    name: sanitizeLabel(name),
    nameLocation: 'middle',
    nameGap: 28,
    splitLine,
  };
}

/** Builds one line series of disconnected straight `segments`. */
export function buildSegmentSeries(
  segments: readonly (readonly [from: number[], to: number[]])[],
  color: string,
  type: 'solid' | 'dashed',
): LineSeriesOption {
  const data = segments.flatMap((segment) => [...segment, [NaN, NaN]]);
  // The legend draws a dot in the item color even with `symbol: 'none'`.
  const itemStyle = { color: 'transparent' };
  return { type: 'line', data, symbol: 'none', itemStyle, lineStyle: { color, type, width: 1.5 } };
}

/** The title, size and legend that {@link buildPlot} adds to the axes. */
export interface PlotLayout {
  readonly title: string;
  readonly width: number;
  /** The height of the axes and their labels, excluding the title and the legend. */
  readonly height: number;
  /** The names of the series in the legend. */
  readonly legend: readonly string[];
}

/** Adds the title, the legend and the common style to the axes and series in `option`. */
export function buildPlot(
  { title, width, height, legend }: PlotLayout,
  option: EChartsOption,
): Plot {
  const rowCount = estimateLegendRowCount(legend, width - 2 * MARGIN);
  const top =
    LEGEND_LAYOUT.top +
    LEGEND_LAYOUT.rowHeight * rowCount +
    (LEGEND_LAYOUT.gap / 2) * (rowCount - 1);
  const textStyle = { color: FOREGROUND_COLOR, fontFamily: FONT_FAMILY };
  return {
    title,
    width,
    height: top + height,
    option: {
      animation: false,
      backgroundColor: '#ffffff',
      textStyle,
      title: {
        text: sanitizeLabel(title),
        left: 10,
        top: 8,
        textStyle: { ...textStyle, fontSize: 14, width: width - LINK_WIDTH, overflow: 'truncate' },
      },
      legend: {
        data: [...legend],
        left: 10,
        top: LEGEND_LAYOUT.top - 4,
        itemGap: LEGEND_LAYOUT.gap,
        itemHeight: 10,
        selectedMode: false,
        textStyle,
      },
      grid: {
        top: top + 8,
        left: MARGIN,
        right: 24,
        bottom: MARGIN,
        outerBoundsMode: 'same',
        outerBoundsContain: 'all',
      },
      ...option,
    },
  };
}

/** Overestimates the legend's row count, because ECharts wraps a legend but reserves no space. */
function estimateLegendRowCount(names: readonly string[], width: number): number {
  let [rowCount, remainingWidth] = [0, 0];
  for (const name of names) {
    const widthInEms = [...name].reduce((sum, character) => sum + (character > '~' ? 1 : 0.55), 0);
    const itemWidth = LEGEND_LAYOUT.gap + LEGEND_LAYOUT.iconWidth + widthInEms * FONT_SIZE;
    if (itemWidth > remainingWidth) [rowCount, remainingWidth] = [rowCount + 1, width];
    remainingWidth -= itemWidth;
  }
  return rowCount;
}
