import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startBroker, type Broker } from '../../broker/broker.js';
import { parseConfiguration } from '../../config/configuration.js';
import type { Log, LogFields } from '../../model/log.js';

const FREE_PORTS = ['tcp://127.0.0.1:0', 'stomp://127.0.0.1:0'];

export const NO_LIMITS = { memory: Infinity, store: Infinity, temp: Infinity };

export function settingsFor(uris = FREE_PORTS, attributes = '') {
  const connectors = uris.map((uri) => `<transportConnector uri="${uri.replaceAll('&', '&amp;')}"/>`).join('');
  const xml = `<broker ${attributes}><transportConnectors>${connectors}</transportConnectors></broker>`;
  return parseConfiguration(xml, 'test.xml').settings;
}

export function recordingLog() {
  const records: { level: string; text: string; fields?: LogFields }[] = [];
  const log: Log = (level, text, fields) => records.push({ level, text, fields });
  return { log, records };
}

/** A broker on threads of the test's own process, with a data folder that goes when it stops. */
export async function startThreadedBroker({ uris = FREE_PORTS, workers = 3 } = {}) {
  const dataFolder = mkdtempSync(join(tmpdir(), 'millrace-'));
  const removeFolder = () => rmSync(dataFolder, { recursive: true, force: true });
  const { log, records } = recordingLog();
  let broker: Broker;
  try {
    broker = await startBroker({ settings: settingsFor(uris), dataFolder, workers, log });
  } catch (error) {
    removeFolder();
    throw error;
  }
  return {
    /** In the order of `uris`. */
    ports: broker.listeners.map(({ port }) => port),
    records,
    statistics: () => broker.statistics(),
    /** Rejects if the broker has logged an error, such as a failed shard. */
    async stop() {
      await broker.stop().finally(removeFolder);
      const error = records.find(({ level }) => level === 'error');
      if (error) throw new Error(`The broker logged an error: ${error.text}\n${error.fields?.stack ?? ''}`);
    },
  };
}
