import { existsSync, globSync, readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../../core/package';
import { findDictionary } from '../../native/dictionary';
import {
  createAbsentResult,
  createFailingResult,
  createOkResult,
  type CheckResult,
} from './check-result';
import {
  captureCommand,
  getFailureMessage,
  findFirstProgram,
  type CommandResult,
} from '../subprocess';
import { isOlderVersion } from '../version';

/** A dependency that the system's package manager installs. */
export interface Prerequisite {
  readonly name: string;
  readonly aptPackage: string;
  /** Undefined if Apple's command line tools provide the dependency. */
  readonly brewFormula?: string;
  readonly check: () => CheckResult | Promise<CheckResult>;
}

const MIN_CMAKE_VERSION = '3.18';

// The range that `npm run check:sentencepiece` has passed on.
const MIN_SENTENCEPIECE_VERSION = '0.1.96';
const MAX_TESTED_SENTENCEPIECE_VERSION = '0.2.3';
const SENTENCEPIECE_HEADER = 'sentencepiece_processor.h';
// The files under native/ that call SentencePiece.
const SENTENCEPIECE_CALLERS = [
  'text/tokenizers/sentencepiece_offsets.cc',
  'text/tokenizers/sentencepiece_tokenizer.cc',
  'text/tokenizers/sentencepiece_trainer.cc',
];

/** The hint for a dictionary that is installed but unusable. */
export const DICTIONARY_HINT =
  'Reinstall mecab-ipadic-utf8, or set BUNTAI_MECAB_DICTIONARY to a directory that contains IPAdic in UTF-8.';

/** The compiler that CMake selects, with any arguments from `CXX`. */
function findCompiler(): [string, ...string[]] | undefined {
  const [envCompiler, ...args] = process.env.CXX?.match(/\S+/g) ?? [];
  const program = envCompiler ?? findFirstProgram('c++', 'g++', 'clang++');
  return program === undefined ? undefined : [program, ...args];
}

/** Compiles and links `source`, with the same search prefixes as CMake. */
async function tryCompile(source: string, ...flags: string[]): Promise<CommandResult> {
  const prefixes = [process.env.CMAKE_PREFIX_PATH, process.env.HOMEBREW_PREFIX]
    .flatMap((list) => list?.split(delimiter) ?? [])
    .filter(Boolean)
    .flatMap((prefix) => [`-I${join(prefix, 'include')}`, `-L${join(prefix, 'lib')}`]);
  const temporaryDirectory = await mkdtemp(join(tmpdir(), 'buntai-'));
  try {
    const fileArgs = ['-x', 'c++', '-', '-o', join(temporaryDirectory, 'check')];
    return await captureCommand(
      [...findCompiler()!, '-std=c++20', ...prefixes, ...fileArgs, ...flags],
      source,
    );
  } finally {
    await rm(temporaryDirectory, { recursive: true, force: true });
  }
}

async function checkCompiler(): Promise<CheckResult> {
  const compiler = findCompiler();
  if (!compiler) return createAbsentResult('no c++, g++ or clang++ on the PATH');
  const compileResult = await tryCompile(
    '#include <concepts>\nint main() { return !std::integral<int>; }\n',
  );
  if (!compileResult.ok) {
    return createFailingResult(
      `${compiler.join(' ')} cannot build a C++20 program: ${getFailureMessage(compileResult)}`,
      'Install a C++20 compiler, such as g++ 12, and set CXX to it.',
    );
  }
  return createOkResult((await captureCommand([...compiler, '--version'])).stdout.split('\n')[0]!);
}

/** Checks that `program --version` succeeds and reports at least `minVersion`. */
async function checkProgram(program: string, minVersion = '0'): Promise<CheckResult> {
  const result = await captureCommand([program, '--version']);
  const version = /\d+(\.\d+)+/.exec(result.stdout)?.[0];
  if (!result.ok || !version) {
    return createFailingResult(
      `${program} does not run: ${getFailureMessage(result)}`,
      `Reinstall ${program}.`,
    );
  }
  return isOlderVersion(version, minVersion)
    ? createFailingResult(
        `${program} ${version} is too old`,
        `Put ${minVersion} or later first on the PATH.`,
      )
    : createOkResult(`${program} ${version}`);
}

async function checkLibrary(header: string, library: string): Promise<CheckResult> {
  if (!findCompiler()) return createAbsentResult(`${header} cannot be located without a compiler`);
  const source = `#include <${header}>\nint main() {}\n`;
  const compileResult = await tryCompile(source, `-l${library}`);
  if (compileResult.ok) return createOkResult(`${header} and lib${library}`);
  const headerLookup = await tryCompile(`#if __has_include(<${header}>)\n#error\n#endif\n`, '-E');
  return headerLookup.ok
    ? createAbsentResult(`the compiler finds no ${header}`)
    : createFailingResult(
        `a program that uses ${header} does not build: ${getFailureMessage(compileResult)}`,
        `Reinstall lib${library} with its headers, or add its prefix to CMAKE_PREFIX_PATH.`,
      );
}

/** SentencePiece's headers have no version, so it is read from the pkg-config file of their prefix. */
async function findSentencePieceVersion(): Promise<string | undefined> {
  // -H lists the included files on standard error, with a dot for each level of nesting.
  const { stderr } = await tryCompile(`#include <${SENTENCEPIECE_HEADER}>\n`, '-E', '-H');
  const header = /^\. (.+)$/m.exec(stderr)?.[1];
  if (header === undefined) return undefined;
  const prefix = dirname(dirname(header));
  const patterns = ['lib{,64}', 'lib/*-linux-*'].map((lib) => `${lib}/pkgconfig/sentencepiece.pc`);
  const [file] = globSync(patterns, { cwd: prefix });
  return file && /^Version: *([\d.]+)/m.exec(readFileSync(resolve(prefix, file), 'utf8'))?.[1];
}

async function checkSentencePiece(): Promise<CheckResult> {
  const library = await checkLibrary(SENTENCEPIECE_HEADER, 'sentencepiece');
  if (library.status !== 'ok') return library;
  const version = await findSentencePieceVersion();
  const hint =
    `Install a version from ${MIN_SENTENCEPIECE_VERSION} to ${MAX_TESTED_SENTENCEPIECE_VERSION}, ` +
    'and put its prefix first in CMAKE_PREFIX_PATH.';
  if (version && isOlderVersion(version, MIN_SENTENCEPIECE_VERSION))
    return createFailingResult(`version ${version} is too old`, hint);
  if (version && !isOlderVersion(MAX_TESTED_SENTENCEPIECE_VERSION, version))
    return createOkResult(version);

  // Any other version is accepted if it has the API that the addon calls.
  const source = SENTENCEPIECE_CALLERS.map((name) => `#include "${name}"\n`).join('');
  const compileResult = await tryCompile(
    source,
    '-fsyntax-only',
    `-I${join(PACKAGE_ROOT, 'native')}`,
  );
  const name = version ? `version ${version}` : 'an unknown version';
  return compileResult.ok
    ? createOkResult(`${name}, untested, with a compatible API`)
    : createFailingResult(
        `${name} has an incompatible API: ${getFailureMessage(compileResult)}`,
        hint,
      );
}

function checkDictionary(): CheckResult {
  const directory = findDictionary();
  if (directory === undefined)
    return createAbsentResult('no IPAdic in UTF-8 in the default directories');
  return existsSync(join(directory, 'sys.dic'))
    ? createOkResult(directory)
    : createFailingResult(`${directory} contains no sys.dic`, DICTIONARY_HINT);
}

/** The only run-time prerequisite. */
export const DICTIONARY_PREREQUISITE: Prerequisite = {
  name: 'dictionary',
  aptPackage: 'mecab-ipadic-utf8',
  brewFormula: 'mecab-ipadic',
  check: checkDictionary,
};

/** The build dependencies. The compiler is first, because the library checks use it. */
export const BUILD_PREREQUISITES: readonly Prerequisite[] = [
  { name: 'compiler', aptPackage: 'g++', check: checkCompiler },
  {
    name: 'build tool',
    aptPackage: 'ninja-build',
    brewFormula: 'ninja',
    check: () => {
      const tool = findFirstProgram('ninja', 'make');
      return tool ? checkProgram(tool) : createAbsentResult('no ninja or make on the PATH');
    },
  },
  {
    name: 'CMake',
    aptPackage: 'cmake',
    brewFormula: 'cmake',
    check: () =>
      findFirstProgram('cmake')
        ? checkProgram('cmake', MIN_CMAKE_VERSION)
        : createAbsentResult('no cmake on the PATH'),
  },
  {
    name: 'MeCab',
    aptPackage: 'libmecab-dev',
    brewFormula: 'mecab',
    check: () => checkLibrary('mecab.h', 'mecab'),
  },
  {
    name: 'SentencePiece',
    aptPackage: 'libsentencepiece-dev',
    brewFormula: 'sentencepiece',
    check: checkSentencePiece,
  },
];
