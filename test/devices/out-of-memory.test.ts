import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { relativeError } from '../engine/tensors';
import { runNode } from '../processes';
import { GPU } from './device';

function runJob(job: string, deviceArgs = [], env = {}) {
  const args = [join(__dirname, 'memory-limited-job.js'), job, ...deviceArgs];
  const { stdout, stderr } = runNode(args, { env: { ...process.env, ...env } });
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

function expectCloseValues(limited: number[], unlimited: number[]) {
  limited.forEach((value, index) =>
    expect(relativeError([value], [unlimited[index]])).toBeLessThan(2e-3),
  );
  expect(limited).toHaveLength(unlimited.length);
}

// Only Linux can limit the memory of a running process.
(process.platform === 'linux' ? describe : describe.skip)('when memory runs out', () => {
  test.each(['decode', 'train'])(
    '%s retries with smaller batches, and gives the same result',
    (job) => {
      const { limited, unlimited, extraPeakBytes } = runJob(job);
      // Without the limit the job uses more memory, so the limit had an effect.
      expect(extraPeakBytes).toBeGreaterThan(50e6);
      expectCloseValues(limited, unlimited);
    },
  );

  test('for a single pair, the call fails and the engine stays usable', () => {
    expect(runJob('oversized')).toMatchObject({ limited: 'OUT_OF_MEMORY', unlimited: 'fits' });
  });
});

(GPU ? describe : describe.skip)("when a GPU's memory runs out", () => {
  const ALLOWED_MEBIBYTES = 220;
  let limitEnv;
  beforeAll(() => {
    const query = ['--query-gpu=memory.total', '--format=csv,noheader'];
    const fraction = ALLOWED_MEBIBYTES / parseInt(execFileSync('nvidia-smi', query).toString());
    limitEnv = { PYTORCH_CUDA_ALLOC_CONF: `per_process_memory_fraction:${fraction}` };
  });

  test.each(['decode', 'train'])(
    '%s retries with smaller batches, and gives the same result',
    (job) => {
      expectCloseValues(runJob(job, [GPU], limitEnv), runJob(job, [GPU]));
    },
  );

  test('for a single pair, the call fails', () => {
    expect(runJob('oversized', [GPU], limitEnv)).toBe('OUT_OF_MEMORY');
  });
});
