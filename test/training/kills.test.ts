import { existsSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { createRandomInt } from '../../lib/core/random';
import { getFixturePath } from '../checkpoint/directories';
import { SAMPLE_PATH } from '../polite';
import { getFileChecksums, EAGER_CLI, createOutputPath, startProcess } from './runs';

const KILL_COUNT = Number(process.env.BUNTAI_KILLS ?? 4);
const MODEL_FLAGS = {
  T5: ['--base', getFixturePath('v1.1'), '--batch-size', '256', '--max-steps', '4'],
};
// Setting BUNTAI_KILLS also tests the default model, which takes a minute or two.
if (process.env.BUNTAI_KILLS) MODEL_FLAGS.default = ['--max-steps', '40'];
// Slightly more than the file system calls of either run.
const MAX_FILE_CALLS = 50;

test.each(Object.entries(MODEL_FLAGS))(
  `after ${KILL_COUNT} SIGKILLs at random times, some during a save, --resume produces the %s model of an uninterrupted run`,
  async (_, flags) => {
    const startRun = (out, env) =>
      startProcess(
        [EAGER_CLI, 'train', SAMPLE_PATH, ...flags, '--threads', '1', '--resume', '--out', out],
        env,
      );
    const expectedOut = createOutputPath();
    const startMs = performance.now();
    expect(await startRun(expectedOut).ended).toMatchObject({ status: 0 });
    const durationMs = performance.now() - startMs;

    const randomInt = createRandomInt(1);
    let [out, killCount, interruptedSaveCount] = [createOutputPath(), 0, 0];
    const hasEnoughKills = () => killCount >= KILL_COUNT && interruptedSaveCount > 0;
    for (let isFinished = false; !hasEnoughKills() || !isFinished;) {
      // Every second kill occurs at a file system call, and therefore during a save.
      const [skipsKill, killsAtFileCall] = [hasEnoughKills(), killCount % 2 === 0];
      const child = startRun(
        out,
        !skipsKill && killsAtFileCall ? { KILL_AT_CALL: 1 + randomInt(MAX_FILE_CALLS) } : {},
      );
      const timer =
        !skipsKill &&
        !killsAtFileCall &&
        setTimeout(() => child.kill('SIGKILL'), randomInt(Math.ceil(durationMs)));
      const { status, signal, stderr } = await child.ended;
      clearTimeout(timer);
      isFinished = signal === null;
      if (existsSync(out)) expect(getFileChecksums(out)).toEqual(getFileChecksums(expectedOut));
      if (isFinished) {
        expect({ status, stderr }).toMatchObject({ status: 0 });
        expect(readdirSync(dirname(out))).toEqual(['model']);
        out = createOutputPath();
      } else {
        killCount++;
        // A complete checkpoint has 3 files: the lock, the index and one tensor file.
        if (existsSync(`${out}.checkpoint`) && readdirSync(`${out}.checkpoint`).length > 3)
          interruptedSaveCount++;
      }
    }
  },
  30_000 * (KILL_COUNT + 1),
);
