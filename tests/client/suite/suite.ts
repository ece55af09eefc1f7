// The client's required behaviour against any OpenWire broker. The suite runs against Millrace and ActiveMQ.
import type { TestContext } from 'node:test';
import type { Connection, ConnectOptions } from '../../../client/index.js';
import { open, FaultProxy } from '../support.js';
import { consuming } from './consuming.js';
import { failover } from './failover.js';
import { handlers } from './handlers.js';
import { pools } from './pools.js';
import { requests } from './requests.js';
import { sending } from './sending.js';
import { transactions } from './transactions.js';

const SMALL = 'memoryLimit="16kb"';
const IN_MEMORY = '<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>';

export const BROKER = {
  attributes: 'schedulerSupport="true"',
  elements: `<destinationPolicy><policyMap><policyEntries>
    <policyEntry queue="BLOCKS.>" ${SMALL}>${IN_MEMORY}</policyEntry>
    <policyEntry queue="REFUSES.>" ${SMALL} cursorMemoryHighWaterMark="1000" sendFailIfNoSpace="true"/>
    <policyEntry queue="PULLED.>" queuePrefetch="0"/>
    <policyEntry queue="NARROW.>" queuePrefetch="2"/>
    <policyEntry queue="DYING.>">
      <deadLetterStrategy><individualDeadLetterStrategy queuePrefix="DEAD."/></deadLetterStrategy>
    </policyEntry>
    <policyEntry queue="WATCHED.>">
      <slowConsumerStrategy><abortSlowAckConsumerStrategy checkPeriod="100" maxSlowDuration="100" maxTimeSinceLastAck="100"/></slowConsumerStrategy>
    </policyEntry>
    <policyEntry topic="KEPT.>">
      <subscriptionRecoveryPolicy><lastImageSubscriptionRecoveryPolicy/></subscriptionRecoveryPolicy>
    </policyEntry>
    <policyEntry topic="LIMITED.>">
      <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="1000"/></pendingMessageLimitStrategy>
    </policyEntry>
  </policyEntries></policyMap></destinationPolicy>`,
};

export interface CaseContext {
  readonly t: TestContext;
  readonly url: string;
  /** With default options. */
  readonly connection: Connection;
  readonly connect: (options?: ConnectOptions, query?: string) => Promise<Connection>;
  readonly startRelay: () => Promise<FaultProxy>;
}

export type Cases = Record<string, (scene: CaseContext) => Promise<void>>;

const SECONDS_FOR_EACH_CASE = 8;

/** The broker on `port` must have the settings in BROKER. */
export async function runClientSuite(parent: TestContext, port: number) {
  const url = `tcp://127.0.0.1:${port}`;
  const groups = { sending, consuming, handlers, transactions, requests, failover, pools };
  for (const [group, cases] of Object.entries(groups)) {
    for (const [name, run] of Object.entries(cases)) {
      await parent.test(`${group}: ${name}`, { timeout: SECONDS_FOR_EACH_CASE * 1000 }, async (t) =>
        run({
          t,
          url,
          connection: await open(t, url),
          connect: (options, query = '') => open(t, url + query, options),
          startRelay: () => FaultProxy.start(t, port),
        }),
      );
    }
  }
}
