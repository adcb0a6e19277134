import * as fs from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** The files of a LibTorch that setup inspects, keyed by relative path. */
export function buildLibTorchFiles(version = '2.13.0', cuda = false): Record<string, string> {
  return {
    'include/torch/headeronly/version.h': `#define TORCH_VERSION \\\n  "${version}"\n`,
    'lib/libtorch_cpu.so': 'cpu',
    ...(cuda && { 'lib/libtorch_cuda.so': 'cuda' }),
  };
}

// A mock of dist/lib/setup/doctor/probe-process.js, whose result depends on the files on disk.
const PROBE_SCRIPT = `
const fs = require('node:fs');
const [name, directory] = process.argv.slice(2);
const addon = name === 'engine' ? 'engine' : 'text';
const path = __dirname + '/../../../../addons/' + addon + '/build/Release/' + addon + '.node';
let result = { entries: 5, torchVersion: '2.13.0', cudaDeviceCount: Number(process.env.FAKE_CUDA_DEVICES ?? 0), cudaError: 'a CPU build' };
if (!fs.existsSync(path)) result = { errorMessage: 'not built', code: 'ADDON_MISSING' };
else if (fs.readFileSync(path, 'utf8') !== 'valid') result = { errorMessage: 'invalid ELF header', code: 'ADDON_FAILED' };
else if (directory && fs.readFileSync(directory + '/sys.dic', 'utf8') !== 'valid') process.kill(process.pid, 'SIGKILL');
console.log(JSON.stringify(result));
`;

const COMPILER_SCRIPT = `
[ "$1" = --version ] && { echo 'c++ 12.2.0'; exit; }
source=$(cat)
case $* in
  *' -H') echo ". $HOME/include/sentencepiece_processor.h" >&2 ;;
  *-fsyntax-only*) ! cat "$HOME/api-error" >&2; exit ;;
esac
for header in mecab.h sentencepiece_processor.h; do
  case $source in
    *"__has_include(<$header>)"*) [ ! -e "$HOME/include/$header" ]; exit ;;
    *"<$header>"*) [ -s "$HOME/include/$header" ] || { echo "error: bad $header" >&2; exit 1; } ;;
  esac
done`;

const CMAKE_SCRIPT = `
case $1 in
  --version) echo 'cmake version 3.25.1' ;;
  -E) rm -rf "$3" ;;
  --build)
    [ -e "$HOME/compile-error" ] && exit 1
    for name in text engine; do
      mkdir -p "$2/../$name/build/Release"
      cat "$HOME/linker-output" > "$2/../$name/build/Release/$name.node"
    done
    if [ -e "$LIBTORCH/lib/libtorch_cuda.so" ]; then : > "$2/../engine/build/Release/libbuntai_cuda.so"; fi ;;
  *) : > CMakeCache.txt ;;
esac`;

/**
 * A mock machine in a temporary directory. Between `start` and `stop` it replaces `process.env`:
 * the `PATH` contains only mock programs and a few file utilities, and downloads go to a loopback
 * server.
 */
export class MockMachine {
  readonly home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'buntai 文体 ')));
  /** The root of the package under test. */
  readonly root = this.getPath('package');
  readonly cacheDirectory = this.getPath('cache/buntai');
  /** The URL paths requested from the download server. */
  readonly requests: string[] = [];
  /** The download server's handler. By default it closes the connection. */
  downloadHandler: RequestListener = (request) => request.socket.destroy();
  /** The captured standard error. */
  stderr = '';

  readonly #originalEnv = process.env;
  readonly #server = createServer((request, response) => {
    this.requests.push(request.url!);
    this.downloadHandler(request, response);
  });

  /** Installs every prerequisite except LibTorch and the addons. */
  async start(): Promise<void> {
    await new Promise<void>((resolve) => this.#server.listen(0, '127.0.0.1', resolve));
    process.env = {
      HOME: this.home,
      PATH: this.getPath('bin'),
      XDG_CACHE_HOME: this.getPath('cache'),
      BUNTAI_MECAB_DICTIONARY: this.getPath('dictionary'),
      BUNTAI_TORCH_MIRROR: `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/whl/`,
    };
    jest.spyOn(process.stderr, 'write').mockImplementation((text) => {
      this.stderr += String(text);
      return true;
    });
    this.writeFiles({
      'calls.log': '',
      'linker-output': 'valid',
      'dictionary/sys.dic': 'valid',
      'include/mecab.h': 'valid',
      'include/sentencepiece_processor.h': 'valid',
      'lib/pkgconfig/sentencepiece.pc': 'Version: 0.1.97',
      'package/package.json': '{ "binary": { "napi_versions": [8] } }',
      'package/CMakeLists.txt': '',
      'package/native/core/a.cc': '',
      'package/dist/lib/setup/doctor/probe-process.js': PROBE_SCRIPT,
    });
    this.addProgram('c++', COMPILER_SCRIPT);
    this.addProgram('g++', '');
    this.addProgram('ninja', 'echo 1.11.1');
    this.addProgram('cmake', CMAKE_SCRIPT);
    for (const tool of ['cat', 'cp', 'env', 'mkdir', 'mv', 'rm']) {
      const toolPath = [`/bin/${tool}`, `/usr/bin/${tool}`].find((path) => fs.existsSync(path))!;
      fs.symlinkSync(toolPath, this.getPath(`bin/${tool}`));
    }
  }

  stop(): void {
    process.env = this.#originalEnv;
    jest.restoreAllMocks();
    this.#server.close();
    this.#server.closeAllConnections();
    this.removeFiles('.');
  }

  getPath(name: string): string {
    return join(this.home, name);
  }

  /** Writes `files` under `directory`, and returns the directory's absolute path. */
  writeFiles(files: Record<string, string | Uint8Array>, directory = '.'): string {
    for (const [name, content] of Object.entries(files)) {
      const path = this.getPath(join(directory, name));
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.writeFileSync(path, content);
    }
    return this.getPath(directory);
  }

  removeFiles(...names: string[]): void {
    for (const name of names) fs.rmSync(this.getPath(name), { recursive: true });
  }

  /** Adds a shell script to the `PATH`. Its invocations are logged for `getCalls`. */
  addProgram(name: string, script: string): void {
    const logCommand = `printf '%s\\n' "${name} $*" >> "$HOME/calls.log"`;
    this.writeFiles({ [name]: `#!/bin/sh\n${logCommand}\n${script}\n` }, 'bin');
    fs.chmodSync(this.getPath(`bin/${name}`), 0o755);
  }

  /** The recorded command lines that start with `prefix`. */
  getCalls(prefix = ''): string[] {
    const lines = fs.readFileSync(this.getPath('calls.log'), 'utf8').split('\n');
    return lines.filter((line) => line !== '' && line.startsWith(prefix));
  }

  clearCalls(): void {
    this.writeFiles({ 'calls.log': '' });
  }
}

/** Starts a new machine before each test of the calling file, and passes it to `onStart`. */
export function useMockMachine(onStart: (machine: MockMachine) => void): void {
  let machine: MockMachine;
  beforeEach(async () => {
    machine = new MockMachine();
    await machine.start();
    onStart(machine);
  });
  afterEach(() => machine.stop());
}

/** Matches a `SETUP_FAILED` error whose message contains `text`. */
export function setupErrorContaining(text: string): object {
  return { code: 'SETUP_FAILED', message: expect.stringContaining(text) };
}
