import { redactSettings } from '../config/diagnostics/redact-settings.js';
import { quote, StartupError } from '../model/errors.js';
import { HOW_TO_ADD_USERS, httpNeedsLogin, httpUsersOf } from '../model/settings/admin-settings.js';
import type { Settings } from '../model/settings/settings.js';
import { configure, type ConfigurationOptions } from './configuration-options.js';

export interface CheckOptions extends ConfigurationOptions {
  readonly json?: boolean;
}

/** Problems and warnings go to standard error, so that standard output holds the result alone. */
export function check(file: string, options: CheckOptions): void {
  try {
    const { settings, warnings } = configure(file, options);
    for (const warning of warnings) console.error(warning);
    if (options.json) return console.log(JSON.stringify(redactSettings(settings), null, 2));
    if (settings.importsJetty || httpNeedsLogin(settings)) console.log(describeHttpAccess(settings));
    console.log(summaryOf(warnings.length));
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}

function describeHttpAccess(settings: Settings): string {
  if (!httpNeedsLogin(settings))
    return 'HTTP needs no login, so anyone on this machine may use the console and the API.';
  const users = httpUsersOf(settings);
  if (users.length === 0) return `HTTP needs a login, and nobody may log in; ${HOW_TO_ADD_USERS}.`;
  const admins = new Set(users.filter(({ mayChange }) => mayChange).map(({ userName }) => userName));
  const readers = new Set(users.map(({ userName }) => userName).filter((name) => !admins.has(name)));
  const listed = (names: ReadonlySet<string>): string => [...names].map(quote).join(', ') || 'nobody';
  return `HTTP needs a login. May change things: ${listed(admins)}. May only look: ${listed(readers)}.`;
}

function summaryOf(warnings: number): string {
  const count = warnings === 1 ? '1 warning' : `${warnings || 'no'} warnings`;
  return `Millrace can run this configuration, with ${count}.`;
}
