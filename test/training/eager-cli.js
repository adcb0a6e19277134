// The CLI, with a checkpoint after every native job. With KILL_AT_CALL=N it kills itself just before
// its Nth call to writeFile, rename or rm.
const fs = require('node:fs/promises');
const { CHECKPOINT_INTERVAL } = require('../../dist/lib/training/checkpoint/manager');

Object.assign(CHECKPOINT_INTERVAL, { minMs: 0, saveDurationMultiple: 0 });
let callCount = 0;
for (const name of ['writeFile', 'rename', 'rm']) {
  const originalFunction = fs[name];
  fs[name] = (...args) => {
    if (++callCount === Number(process.env.KILL_AT_CALL)) process.kill(process.pid, 'SIGKILL');
    return originalFunction(...args);
  };
}
require('../../dist/lib/cli/main');
