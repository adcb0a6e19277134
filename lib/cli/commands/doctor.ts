import type { Command } from 'commander';
import { PACKAGE_ROOT } from '../../core/package';
import type { ComponentStatus } from '../../setup/doctor/diagnose';

const STATUS_LABELS = { ok: 'ok', absent: 'absent', failing: 'present but failing' };

function formatComponents(components: readonly ComponentStatus[]): string {
  const nameWidth = Math.max(...components.map(({ name }) => name.length)) + 2;
  return components
    .flatMap((component) => {
      const heading = `${component.name.padEnd(nameWidth)}${STATUS_LABELS[component.status]}`;
      if (component.status === 'ok') return `${heading}: ${component.detail}`;
      const note = component.needed ? '' : ' (not needed)';
      return [
        `${heading}${note}: ${component.detail}`,
        `${' '.repeat(nameWidth)}${component.remedy}`,
      ];
    })
    .join('\n');
}

/** Adds `buntai doctor`, which exits with status 1 if a required component does not work. */
export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .option(
      '--json',
      'Print the check results as JSON. Default: one text entry for each component.',
    )
    .action(async ({ json }: { json?: boolean }) => {
      // Loaded here, so that `--help` does not load the setup dependencies.
      const { diagnoseInstallation: diagnose } = await import('../../setup/doctor/diagnose.js');
      const diagnosis = await diagnose(PACKAGE_ROOT);
      const text = json
        ? JSON.stringify(diagnosis, undefined, 2)
        : formatComponents(diagnosis.parts);
      process.stdout.write(`${text}\n`);
      if (!diagnosis.ok) process.exitCode = 1;
    });
}
