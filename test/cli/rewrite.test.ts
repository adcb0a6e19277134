import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { SAMPLE_PATH } from '../polite';
import { runCli, CLI, runNode } from '../processes';
import { writeTempFile, tempDirectory } from '../scratch-files';

const modelDirectory = join(tempDirectory, 'polite');
const REWRITE_ARGS = ['rewrite', modelDirectory, '--threads', '1'];
const SHELL_COMMAND = [process.execPath, CLI, ...REWRITE_ARGS].map((arg) => `'${arg}'`).join(' ');
const env = { ...process.env, FORCE_COLOR: undefined, NO_COLOR: undefined, CI: undefined };

beforeAll(() =>
  runCli(['train', SAMPLE_PATH, '--out', modelDirectory, '--max-steps', '10', '--threads', '1']),
);

test('--diff marks the edits, in color if FORCE_COLOR is set', () => {
  const input = '雨だ。本を読む。\n\niPad\n';
  expect(runCli([...REWRITE_ARGS, '--diff'], { input, env }).stdout).toBe(
    '雨[-だ-]{+です+}。本を読[-む-]{+みます+}。\n\niPad\n',
  );
  const { stdout } = runCli([...REWRITE_ARGS, '--diff'], {
    input,
    env: { ...env, FORCE_COLOR: '1' },
  });
  expect(stdout).toContain('雨\x1b[31;9mだ\x1b[39;29m\x1b[32;4mです\x1b[39;24m。');
});

test('--keep, --keep-file and --min-confidence restrict the edits', () => {
  const input = '雨だ。雪だ。嵐だ。本を読む。\n';
  const keepFlags = [
    '--keep',
    '雨だ',
    '--keep',
    '雪だ',
    '--keep-file',
    writeTempFile('\ufeff読む \r\n\r\n'),
  ];
  expect(runCli([...REWRITE_ARGS, ...keepFlags], { input }).stdout).toBe(
    '雨だ。雪だ。嵐です。本を読む。\n',
  );
  expect(runCli([...REWRITE_ARGS, '--min-confidence', '1'], { input }).stdout).toBe(input);
});

// util-linux's `script` runs the command in a pseudo-terminal.
(process.platform === 'linux' ? test : test.skip)(
  'rewrite is an interactive prompt on a terminal',
  async () => {
    const child = spawn('script', ['-qec', `${SHELL_COMMAND} --diff`, '/dev/null'], {
      env: { ...env, TERM: 'xterm' },
    });
    let terminalOutput = '';
    child.stdout.setEncoding('utf8').on('data', (text) => (terminalOutput += text));
    const waitForOutput = async (pattern: RegExp) => {
      while (!pattern.test(terminalOutput)) await once(child.stdout, 'data');
    };
    await waitForOutput(/Ctrl-D[^]*> /);
    child.stdin.write('雨だ。\r');
    await waitForOutput(/です[^]*> /);
    expect(terminalOutput).toContain('\x1b[32;4mです');
    child.stdin.write('\x04');
    expect(await once(child, 'close')).toEqual([0, null]);
  },
);

test('rewrite exits without an error under `| head -1`, with infinite input', () => {
  const script = `yes 雨だ。 | ${SHELL_COMMAND} | head -1; exit \${PIPESTATUS[1]}`;
  expect(spawnSync('bash', ['-c', script], { encoding: 'utf8', timeout: 100_000 })).toMatchObject({
    status: 0,
    stdout: '雨です。\n',
    stderr: '',
  });
});

test('extremely long lines are rewritten completely, in less than 1 GB of memory', () => {
  const spaces = ' '.repeat(70_000);
  const lines = ['ア'.repeat(2 ** 20), `私は${spaces}雨だ。`, `${'「'.repeat(70_000)}。雨だ。`];
  const input = `${lines.join('\n')}\n`;
  const preloadScript = writeTempFile(
    "process.on('exit', () => console.error(process.resourceUsage().maxRSS))",
    'preload.cjs',
  );
  const { stdout, stderr } = runNode(['--require', preloadScript, CLI, ...REWRITE_ARGS], {
    input,
    maxBuffer: Infinity,
  });
  expect(stdout === input.replaceAll('雨だ', '雨です')).toBe(true);
  expect(Number(stderr)).toBeLessThan(1e9 / 1024);
});
