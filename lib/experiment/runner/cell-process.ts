// The entry point of a worker process that runs cells. The parent process writes `results.json`.
import { runWorker } from '../../distributed/worker-processes';
import type { CellWorkerRequest } from './worker-pool';
import { openGrid } from './grid';

runWorker(async ({ receiveRequest, ...callOptions }) => {
  const { experiment, settings } = await receiveRequest<CellWorkerRequest>();
  const { grid, pendingCells } = await openGrid(experiment, { ...settings, ...callOptions });
  await grid.runCells(pendingCells);
});
