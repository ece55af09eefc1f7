import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { DatabaseAddress } from '../../model/settings/database-settings.js';

export type Variables = Readonly<Record<string, string | undefined>>;

/** What a configuration depends on, beside its own text. */
export interface ConfigurationEnvironment {
  /** Stand in for Java's `-D`. */
  readonly properties?: Variables | undefined;
  /** By default, this process's. */
  readonly environment?: Variables;
  /** Where data goes, whatever the configuration says. */
  readonly dataFolder?: string | undefined;
  /** Likewise where the store is, unless the broker is not persistent, and its lease. */
  readonly database?: DatabaseAddress | undefined;
  readonly leaseMs?: number | undefined;
}

/** The folders and system properties that ActiveMQ's start script would set up for a configuration file. */
export class Installation {
  readonly properties: ReadonlyMap<string, string>;
  readonly environment: ReadonlyMap<string, string>;
  /** `${activemq.conf}`, which ActiveMQ also has on its class path. */
  readonly confFolder: string;
  readonly dataFolder: string | null;
  readonly database: DatabaseAddress | null;
  readonly leaseMs: number | null;
  /** The names of the properties that the operator gave. */
  readonly givenProperties: readonly string[];

  constructor(file: string, surroundings: ConfigurationEnvironment = {}) {
    const { properties = {}, environment = process.env, dataFolder, database = null, leaseMs = null } = surroundings;
    this.database = database;
    this.leaseMs = leaseMs;
    this.environment = toMap(environment);
    this.dataFolder = dataFolder === undefined ? null : resolve(dataFolder);
    this.givenProperties = Object.keys(properties);
    const all = toMap({
      'user.home': environment.HOME ?? environment.USERPROFILE,
      'user.dir': process.cwd(),
      'java.io.tmpdir': tmpdir(),
      ...properties,
    });
    const settle = (name: string, usual: string): string => {
      const property = `activemq.${name}`;
      // Service files often leave a variable empty to mean that it is not set.
      const folder = resolve(all.get(property) || environment[`ACTIVEMQ_${name.toUpperCase()}`] || usual);
      all.set(property, folder);
      return folder;
    };
    const ownFolder = dirname(resolve(file));
    this.confFolder = settle('conf', ownFolder);
    settle('home', dirname(ownFolder));
    settle('data', join(settle('base', dirname(ownFolder)), 'data'));
    this.properties = all;
  }

  /** What a placeholder comes to where no property file has a say. */
  readonly lookUp = (name: string): string | undefined => this.properties.get(name) ?? this.environment.get(name);

  /** The path of a file named as Spring names them: `file:PATH`, `classpath:NAME`, or a bare path. */
  locate(resource: string): string {
    if (resource.startsWith('file:')) return pathOf(resource);
    const name = resource.replace(/^classpath\*?:\/*/, '');
    return name === resource && existsSync(name) ? resolve(name) : resolve(this.confFolder, name);
  }
}

/** A relative path starts from the working folder, as in ActiveMQ. `file:` may come first, and escapes nothing. */
export function pathOf(text: string): string {
  return resolve(text.replace(/^file:(\/\/(?=\/))?/, ''));
}

function toMap(variables: Variables): Map<string, string> {
  return new Map(Object.entries(variables).filter((entry): entry is [string, string] => entry[1] !== undefined));
}
