import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isLocked, tryLock } from '../../lib/io/file-lock';
import { ROOT } from '../processes';
import { createOutputPath, startProcess } from '../training/runs';

test('a lock has one holder at a time, and disposal removes its file', async () => {
  const path = createOutputPath();
  let [holderCount, maxHolderCount, acquisitionCount] = [0, 0, 0];
  const contend = async () => {
    while (acquisitionCount < 100) {
      await using lock = await tryLock(path);
      if (!lock) continue;
      acquisitionCount++;
      maxHolderCount = Math.max(maxHolderCount, ++holderCount);
      expect(await isLocked(path)).toBe(true);
      holderCount--;
    }
  };
  await Promise.all(Array.from({ length: 8 }, contend));
  expect(maxHolderCount).toBe(1);
  expect(existsSync(path)).toBe(false);
});

test('a lock is released when its process is killed', async () => {
  const path = createOutputPath();
  const script = `require(process.argv[1]).tryLock(process.argv[2]).then((lock) => {
    console.log('locked');
    setInterval(() => lock, 1000);
  })`;
  const child = startProcess(['-e', script, join(ROOT, 'dist/lib/io/file-lock'), path]);
  await once(child.stdout, 'data');
  expect(await tryLock(path)).toBeUndefined();
  child.kill('SIGKILL');
  await child.ended;
  expect(await isLocked(path)).toBe(false);
});

test('a symbolic link is not followed', async () => {
  const [path, target] = [createOutputPath(), createOutputPath()];
  symlinkSync(target, path);
  await expect(tryLock(path)).rejects.toMatchObject({ code: 'ELOOP' });
  expect(existsSync(target)).toBe(false);
});
