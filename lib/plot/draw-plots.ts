import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { BuntaiError, getErrorMessage } from '../core/errors';
import { throwIfAborted } from '../core/progress';
import type { Plot } from './plot';

// The smallest ECharts bundle with line, bar and scatter series and the SVG renderer.
const ECHARTS_MODULE = 'echarts/dist/echarts.common.min';

const WORKER_SCRIPT = `
  const { parentPort, workerData } = require('node:worker_threads');
  const echarts = require(workerData.echarts);
  parentPort.postMessage(workerData.plots.map(({ width, height, option }) => {
    const chart = echarts.init(null, null, { renderer: 'svg', ssr: true, width, height });
    const series = option.series.map((entry) => ({ ...entry, silent: true }));
    chart.setOption({ ...option, series });
    return chart.renderToSVGString();
  }));
`;

/**
 * Renders each plot as an SVG document. Element IDs are unique across the documents, so they can be
 * inlined in one page.
 *
 * ECharts runs in a new worker thread per call, because loading it would block the event loop, and
 * its global ID counters would make the output depend on earlier calls.
 */
export async function renderPlots(plots: readonly Plot[], signal?: AbortSignal): Promise<string[]> {
  throwIfAborted(signal);
  if (plots.length === 0) return [];
  let worker: Worker | undefined;
  try {
    const workerData = { echarts: require.resolve(ECHARTS_MODULE), plots };
    worker = new Worker(WORKER_SCRIPT, { eval: true, workerData, execArgv: [] });
    const [svgDocuments] = (await once(worker, 'message', { signal })) as [string[]];
    return svgDocuments;
  } catch (cause) {
    throwIfAborted(signal);
    throw new BuntaiError('INTERNAL', `Plot rendering failed: ${getErrorMessage(cause)}`, {
      cause,
    });
  } finally {
    await worker?.terminate();
  }
}
