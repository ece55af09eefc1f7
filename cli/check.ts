import { withoutSecrets } from '../config/shown-settings.js';
import { StartupError } from '../model/errors.js';
import { configure, type ConfigurationOptions } from './configuration-options.js';

export interface CheckOptions extends ConfigurationOptions {
  readonly json?: boolean;
}

/** Problems and warnings go to standard error, so that standard output holds the result alone. */
export function check(file: string, options: CheckOptions): void {
  try {
    const { settings, warnings } = configure(file, options);
    for (const warning of warnings) console.error(warning);
    console.log(options.json ? JSON.stringify(withoutSecrets(settings), null, 2) : verdict(warnings.length));
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}

function verdict(warnings: number): string {
  const count = warnings === 1 ? '1 warning' : `${warnings || 'no'} warnings`;
  return `Millrace can run this configuration, with ${count}.`;
}
