import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import manifest from '../../package.json';
import { ROOT } from '../processes';

const runCommand = (program: string, args: string[]) =>
  spawnSync(program, args, { cwd: ROOT, encoding: 'utf8' });

test('npm finds no install script in the package, explicit or implied by a .gyp file', () => {
  expect(Object.keys(manifest.scripts).filter((name) => /^(pre|post)?install$/.test(name))).toEqual(
    [],
  );
  const { stdout } = runCommand('npm', ['pack', '--dry-run', '--json', '--ignore-scripts']);
  const paths = Object.values(JSON.parse(stdout))[0].files.map(({ path }) => path);
  expect(paths).toContain('CMakeLists.txt');
  expect(paths.filter((path) => path.endsWith('.gyp'))).toEqual([]);
});

test('the published types pass the strictest tsc, and import no library except zod', () => {
  const { status, stdout } = runCommand(join(ROOT, 'node_modules/.bin/tsc'), [
    ...['--ignoreConfig', '--noEmit', '--listFiles', '--module', 'nodenext', '--types', 'node'],
    ...['--strict', '--exactOptionalPropertyTypes', '--noUncheckedIndexedAccess'],
    ...[
      '--noPropertyAccessFromIndexSignature',
      '--verbatimModuleSyntax',
      '--skipLibCheck',
      'false',
    ],
    manifest.types,
  ]);
  expect(stdout.match(/.*error TS.*/g)).toBeNull();
  expect(status).toBe(0);
  const packages = new Set(stdout.match(/(?<=node_modules\/)(?!@typescript\/)(@[^/]+\/)?[^/]+/g));
  // undici-types is a dependency of @types/node.
  expect([...packages].sort()).toEqual(['@types/node', 'undici-types', 'zod']);
});
