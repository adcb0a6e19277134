import { BuntaiError } from '../../core/errors';
import { logStatus } from '../log-status';
import {
  BUILD_PREREQUISITES,
  DICTIONARY_PREREQUISITE,
  type Prerequisite,
} from '../doctor/prerequisites';
import { findFirstProgram, runCommand, type Command } from '../subprocess';

/** The package manager commands that install the missing prerequisites. */
interface InstallPlan {
  /** Refreshes the package lists. */
  readonly update?: Command;
  readonly install: Command;
  /** The reason why setup cannot run the commands, if there is one. */
  readonly blockedReason?: string;
}

// A new cloud instance often holds the dpkg lock for its initial update.
const APT_OPTIONS = ['-y', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=300'];

function createInstallPlan(missing: readonly Prerequisite[]): InstallPlan | undefined {
  if (findFirstProgram('apt-get')) {
    const isRoot = process.getuid?.() === 0;
    const sudo = isRoot ? undefined : findFirstProgram('sudo');
    const env = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get'] as const;
    const apt: Command = sudo ? [sudo, ...env] : env;
    return {
      update: [...apt, 'update'],
      install: [
        ...apt,
        'install',
        ...APT_OPTIONS,
        ...missing.map((prerequisite) => prerequisite.aptPackage),
      ],
      blockedReason: isRoot || sudo ? undefined : 'installing needs root, and there is no sudo',
    };
  }
  const formulae = missing.flatMap((prerequisite) => prerequisite.brewFormula ?? []);
  if (formulae.length > 0 && findFirstProgram('brew'))
    return { install: ['brew', 'install', ...formulae] };
  return undefined;
}

/** Returns the absent prerequisites. Throws for a failing one, which installation would not fix. */
async function findMissingPrerequisites(): Promise<Prerequisite[]> {
  const prerequisites = [...BUILD_PREREQUISITES, DICTIONARY_PREREQUISITE];
  const results = await Promise.all(
    prerequisites.map(async (prerequisite) => prerequisite.check()),
  );
  return prerequisites.filter(({ name }, index) => {
    const result = results[index]!;
    if (result.status === 'failing') {
      throw new BuntaiError('SETUP_FAILED', `${name}: ${result.detail}. ${result.remedy}`);
    }
    return result.status === 'absent';
  });
}

function createMissingPackagesError(
  missing: readonly Prerequisite[],
  reason: string,
  plan?: InstallPlan,
): BuntaiError {
  const hint = plan
    ? `Run \`${plan.install.join(' ')}\`${plan.blockedReason ? ' as root' : ''}`
    : `Install the equivalents of the Debian packages ${missing.map((prerequisite) => prerequisite.aptPackage).join(', ')}`;
  const names = missing.map((prerequisite) => prerequisite.name).join(', ');
  return new BuntaiError(
    'SETUP_FAILED',
    `Missing from this system: ${names}; ${reason}. ${hint}, then run \`buntai setup\` again.`,
  );
}

/**
 * Installs the absent prerequisites, and logs each command before running it.
 * @param allowInstall If false, nothing is installed and the error contains the install command.
 * @throws {@link BuntaiError} `SETUP_FAILED` if a prerequisite is failing, or is still absent
 *   afterwards.
 */
export async function ensureSystemPackages(allowInstall: boolean): Promise<void> {
  const missing = await findMissingPrerequisites();
  if (missing.length === 0) return;
  const plan = createInstallPlan(missing);
  if (!plan)
    throw createMissingPackagesError(missing, 'there is no apt-get or Homebrew to install from');
  const blockedReason = allowInstall
    ? plan.blockedReason
    : 'installation of system packages is disabled';
  if (blockedReason) throw createMissingPackagesError(missing, blockedReason, plan);

  if (plan.update) {
    logStatus(plan.update.join(' '));
    // The result is ignored: one unreachable source fails the update, but the others may suffice.
    await runCommand(plan.update);
  }
  logStatus(plan.install.join(' '));
  const result = await runCommand(plan.install);
  if (!result.ok)
    throw createMissingPackagesError(missing, `the installer ${result.exitDescription}`, plan);
  const remaining = await findMissingPrerequisites();
  if (remaining.length > 0)
    throw createMissingPackagesError(remaining, 'the installation did not provide them');
}
