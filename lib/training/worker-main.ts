// The entry point of ranks 1 and up when `processes` is above 1. Rank 0 sends the validated settings,
// then the prepared data. The rest mirrors `trainWithHooks` and `pretrain`.
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type ParentChannel, runWorker } from '../distributed/worker-processes';
import type { RunSettings, TrainSettings } from './config/options';
import { TrainingContext, type WorkerRequest } from './context';
import { selectModel, type TrainingDataset } from './model-selection';
import { getPretrainFingerprintInputs, pretrainModel, type PretrainSettings } from './pretrain';
import { getTrainFingerprintInputs } from './train';

runWorker(async (parent) => {
  const request = await parent.receiveRequest<WorkerRequest>();
  try {
    await runRank(request, parent);
  } finally {
    // A closed IPC channel means that rank 0 was killed and cannot remove the rendezvous directory.
    if (!process.connected)
      await rm(dirname(request.rankInfo.rendezvous!.storePath!), { recursive: true, force: true });
  }
});

async function runRank(
  { command, settings, ...options }: WorkerRequest,
  { receiveRequest, signal }: ParentChannel,
): Promise<void> {
  await using context = await TrainingContext.open<RunSettings>(
    command,
    { ...settings, signal },
    options,
  );
  try {
    if (command === 'train') {
      const trainContext = context as TrainingContext<TrainSettings>;
      const { data: dataset } = await receiveRequest<{ data: TrainingDataset }>();
      if (await context.startOrResume(getTrainFingerprintInputs(dataset, trainContext.settings)))
        return;
      await context.finish(await selectModel(trainContext, dataset));
    } else {
      const pretrainContext = context as TrainingContext<PretrainSettings>;
      const { data: paths } = await receiveRequest<{ data: string[] }>();
      if (
        await context.startOrResume(getPretrainFingerprintInputs(paths, pretrainContext.settings))
      )
        return;
      await context.finish(await pretrainModel(pretrainContext, paths));
    }
  } catch (error) {
    throw await context.handleFailure(error);
  }
}
