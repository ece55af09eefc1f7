import type { VNode } from 'preact';
import type { Overview, UsageView } from '../../../model/admin/views.js';
import { bytes, count, counted, decimal, duration, percent } from '../format.js';
import { Chart } from '../parts/chart.js';
import { Card, DescriptionList, Loaded, Meter, PageHeading, Stat } from '../parts/layout.js';
import { BacklogChart, RateChart } from '../parts/traffic-charts.js';
import { overview, overviews } from '../state/broker.js';
import { ratesOf } from '../state/history.js';
import { ProblemDestinations } from './problem-destinations.js';

export function OverviewPage(): VNode {
  const broker = overview.value ?? undefined;
  const below =
    broker &&
    `Version ${broker.version} · up ${duration(broker.now - broker.startedAt)} · ${counted(broker.workers, 'worker')}`;
  return (
    <>
      <PageHeading title="Overview" below={below} />
      <Loaded from={{ data: broker }}>{(data) => <BrokerSummary broker={data} />}</Loaded>
    </>
  );
}

function BrokerSummary({ broker }: { broker: Overview }): VNode {
  const { totals, usage } = broker;
  const history = overviews.value;
  const traffic = history.map(({ data, at }) => ({ data: data.totals, at }));
  return (
    <>
      <dl class="stats">
        <Stat label="In per second" value={decimal(ratesOf(traffic, ({ enqueued }) => enqueued).at(-1) ?? null)}>
          {count(totals.enqueued)} in all
        </Stat>
        <Stat label="Out per second" value={decimal(ratesOf(traffic, ({ dequeued }) => dequeued).at(-1) ?? null)}>
          {count(totals.dequeued)} in all
        </Stat>
        <Stat label="Waiting" value={count(totals.waiting)}>
          {count(totals.inFlight)} in flight
        </Stat>
        <Stat label="Connections" value={count(broker.connections)}>
          {counted(totals.consumers, 'consumer')}
        </Stat>
        <Stat
          label="Blocked producers"
          value={count(totals.blockedProducers)}
          tone={totals.blockedProducers > 0 ? 'bad' : undefined}
        >
          {totals.blockedProducers > 0 ? 'held up by a limit' : 'all have room'}
        </Stat>
      </dl>
      <div class="columns">
        <RateChart history={traffic} />
        <BacklogChart history={traffic} />
      </div>
      <ProblemDestinations />
      <div class="columns">
        <Chart
          title="Usage"
          times={history.map(({ at }) => at)}
          format={bytes}
          isBinary
          series={[
            { label: 'Memory', colour: 'teal', values: history.map(({ data }) => data.usage.memory.usedBytes) },
            { label: 'Store', colour: 'violet', values: history.map(({ data }) => data.usage.store.usedBytes) },
            { label: 'Temp', colour: 'amber', values: history.map(({ data }) => data.usage.temp.usedBytes) },
          ]}
        />
        <Card title="Limits">
          <div class="content limits">
            <Limit name="Memory" usage={usage.memory} />
            <Limit name="Store" usage={usage.store} />
            <Limit name="Temp" usage={usage.temp} />
          </div>
        </Card>
      </div>
      <Card title="Broker">
        <div class="content across">
          <DescriptionList
            rows={[
              ['Id', <code>{broker.brokerId}</code>],
              [
                'Clients connect to',
                <span class="stack">
                  {broker.uris.map((uri) => (
                    <code key={uri}>{uri}</code>
                  ))}
                </span>,
              ],
              ['Messages are kept', broker.persistent ? 'Across restarts' : 'In memory only'],
              ['Destinations', `${counted(broker.queues, 'queue')}, ${counted(broker.topics, 'topic')}`],
              ['Prepared transactions', count(broker.preparedTransactions)],
            ]}
          />
        </div>
      </Card>
    </>
  );
}

function Limit({ name, usage: { usedBytes, limitBytes } }: { name: string; usage: UsageView }): VNode {
  const share = limitBytes ? usedBytes / limitBytes : 0;
  return (
    <div>
      <p>
        <b>{name}</b>
        <span>
          {limitBytes
            ? `${bytes(usedBytes)} of ${bytes(limitBytes)} · ${percent(share)}`
            : `${bytes(usedBytes)}, no limit`}
        </span>
      </p>
      <Meter share={share} />
    </div>
  );
}
