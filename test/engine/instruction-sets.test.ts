import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

// LibTorch reads ATEN_CPU_CAPABILITY once, so each instruction set needs its own process.
const CPU_CAPABILITIES = process.arch === 'x64' ? ['default', 'avx2'] : ['default'];

test.each(CPU_CAPABILITIES)('the kernel tests pass with ATEN_CPU_CAPABILITY=%s', (capability) => {
  const files = ['transformer', 't5', 'kernels', 'precisions'].map((name) =>
    join(__dirname, `${name}.test.ts`),
  );
  const { status, stderr } = spawnSync(
    process.execPath,
    [...process.execArgv, require.resolve('jest/bin/jest'), '--runTestsByPath', ...files],
    { env: { ...process.env, ATEN_CPU_CAPABILITY: capability }, encoding: 'utf8' },
  );
  expect({ status, stderr }).toMatchObject({ status: 0 });
});
