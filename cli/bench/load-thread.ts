import { workerData, type MessagePort } from 'node:worker_threads';
import type { Destination } from '../../model/destination/destination.js';
import { exposeApi } from '../../workers/supervisor/thread-controller.js';
import { LoadGenerator } from './load-generator.js';
import type { Endpoint, Load } from './load.js';

export interface LoadThreadData {
  readonly endpoint: Endpoint;
  readonly load: Load;
  readonly destinations: readonly Destination[];
  readonly control: MessagePort;
}

const { endpoint, load, destinations, control } = workerData as LoadThreadData;
exposeApi(new LoadGenerator(endpoint, load, destinations), control);
