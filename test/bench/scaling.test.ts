import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../lib/core/package';

test('the scaling benchmark prints a row for each selected job, with sizes up to --max-lines', async () => {
  const scriptPath = join(PACKAGE_ROOT, 'dist', 'bench', 'scaling.js');
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [scriptPath, '--jobs', 'read-tsv', '--max-lines', '3'],
    { env: { ...process.env, BUNTAI_DATA: '' } },
  );
  const rows = stdout.trim().split('\n');
  expect(rows).toHaveLength(3);
  expect(rows[2]).toMatch(/^\| read-tsv \| 3 \/ 3×10K( \| [\d.]+ \/ [\d.]+){5} \|$/);
});
