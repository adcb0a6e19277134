import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { PACKAGE_ROOT } from '../../lib/core/package';
import { JobInputs, type ScalingConfig, type InputSize } from './inputs';
import { JOBS } from './jobs';

/** The job and the input size that a child process measures. */
export interface MeasurementRequest {
  readonly job: string;
  readonly size: InputSize;
  readonly config: ScalingConfig;
  /** Whether to time the job's CLI command too. */
  readonly includeCli: boolean;
}

/** The result of one job at one size. All members except `cliSeconds` refer to the API call. */
export interface Measurement {
  readonly seconds: number;
  /**
   * The CPU time of all threads. It excludes the SentencePiece trainer, which is a child process.
   */
  readonly cpuSeconds: number;
  readonly stallMs: number;
  /** The peak resident set size of the process, including the inputs. */
  readonly peakMebibytes: number;
  readonly cliSeconds?: number;
}

const CLI = join(PACKAGE_ROOT, 'dist', 'lib', 'cli', 'main.js');
const MONITOR_WAIT_MS = 5;

/** Measures in a new process, so that no job inherits another's heap or JIT-compiled code. */
export async function measureInChildProcess(request: MeasurementRequest): Promise<Measurement> {
  const child = fork(__filename, [JSON.stringify(request)], { silent: true });
  const name = `${request.job} on ${request.size.lines} lines`;
  const [output] = await Promise.all([text(child.stdout!), waitForSuccess(name, child)]);
  return JSON.parse(output) as Measurement;
}

async function waitForSuccess(name: string, child: ChildProcess): Promise<void> {
  const [stderr] = await Promise.all([text(child.stderr!), once(child, 'exit')]);
  if (child.exitCode !== 0) throw new Error(`${name} failed. ${stderr}`);
}

async function measureCall(call: () => unknown): Promise<Measurement> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  // The monitor records a stall only between two of its samples.
  await setTimeout(MONITOR_WAIT_MS);
  const [startTime, startUsage] = [performance.now(), process.cpuUsage()];
  await call();
  const seconds = (performance.now() - startTime) / 1000;
  const { user, system } = process.cpuUsage(startUsage);
  await setTimeout(MONITOR_WAIT_MS);
  delays.disable();
  return {
    seconds,
    cpuSeconds: (user + system) / 1e6,
    stallMs: delays.max / 1e6,
    peakMebibytes: process.resourceUsage().maxRSS / 1024,
  };
}

async function timeCommand(args: readonly string[]): Promise<number> {
  const startTime = performance.now();
  const child = spawn(process.execPath, [CLI, ...args], { stdio: ['ignore', 'ignore', 'pipe'] });
  await waitForSuccess(`buntai ${args[0]}`, child);
  return (performance.now() - startTime) / 1000;
}

async function measureJob({
  job,
  size,
  config,
  includeCli,
}: MeasurementRequest): Promise<Measurement> {
  const inputs = await JobInputs.open(size, config);
  const measurement = await measureCall(await JOBS[job]!.prepareApiCall(inputs));
  const args = includeCli ? await JOBS[job]!.getCliArgs?.(inputs) : undefined;
  return { ...measurement, cliSeconds: args && (await timeCommand(args)) };
}

if (require.main === module) {
  void measureJob(JSON.parse(process.argv[2]!) as MeasurementRequest).then((measurement) => {
    process.stdout.write(JSON.stringify(measurement), () => process.exit());
  });
}
