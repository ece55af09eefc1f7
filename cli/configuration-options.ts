import { defaultConfiguration, loadConfiguration, type Configuration } from '../config/configuration.js';

/** The flags that decide what a configuration comes to. */
export interface ConfigurationOptions {
  readonly data?: string;
  readonly property?: Readonly<Record<string, string>>;
}

export function configure(file: string | undefined, { data, property }: ConfigurationOptions): Configuration {
  const surroundings = { properties: property, dataFolder: data };
  return file === undefined ? defaultConfiguration(surroundings) : loadConfiguration(file, surroundings);
}
