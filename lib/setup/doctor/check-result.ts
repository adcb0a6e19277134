/**
 * The result of checking one component. `failing` means installed but not working. The keys are
 * part of the output of `doctor --json`.
 */
export type CheckResult =
  | { readonly status: 'ok'; readonly detail: string }
  | { readonly status: 'absent' | 'failing'; readonly detail: string; readonly remedy: string };

/** The hint for any component that `buntai setup` installs. */
export const RUN_SETUP_HINT = 'Run `buntai setup`.';

/** The result for a working component. */
export function createOkResult(detail: string): CheckResult {
  return { status: 'ok', detail };
}

/** The result for a component that is not installed. */
export function createAbsentResult(detail: string, hint: string = RUN_SETUP_HINT): CheckResult {
  return { status: 'absent', detail, remedy: hint };
}

/** The result for a component that is installed but does not work. */
export function createFailingResult(detail: string, hint: string): CheckResult {
  return { status: 'failing', detail, remedy: hint };
}
