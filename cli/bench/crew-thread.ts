import { workerData, type MessagePort } from 'node:worker_threads';
import type { Destination } from '../../model/destination.js';
import { serve } from '../../workers/control.js';
import { Crew } from './crew.js';
import type { Endpoint, Load } from './load.js';

export interface CrewData {
  readonly endpoint: Endpoint;
  readonly load: Load;
  readonly destinations: readonly Destination[];
  readonly control: MessagePort;
}

const { endpoint, load, destinations, control } = workerData as CrewData;
serve(new Crew(endpoint, load, destinations), control);
