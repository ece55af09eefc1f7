import type { VNode } from 'preact';
import type { Traffic } from '../../../model/admin/views.js';
import { count, decimal } from '../format.js';
import { droppedOf, ratesOf, type History } from '../state/history.js';
import { Chart } from './chart.js';

export function RateChart({ history }: { history: History<Traffic> }): VNode {
  return (
    <Chart
      title="Messages per second"
      times={history.map(({ at }) => at)}
      format={decimal}
      series={[
        { label: 'In', colour: 'teal', values: ratesOf(history, ({ enqueued }) => enqueued) },
        { label: 'Out', colour: 'violet', values: ratesOf(history, ({ dequeued }) => dequeued) },
        { label: 'Dropped', colour: 'rose', values: ratesOf(history, droppedOf) },
      ]}
    />
  );
}

export function BacklogChart({ history }: { history: History<Traffic> }): VNode {
  return (
    <Chart
      title="Backlog"
      times={history.map(({ at }) => at)}
      format={count}
      series={[
        { label: 'Waiting', colour: 'amber', values: history.map(({ data }) => data.waiting) },
        { label: 'In flight', colour: 'violet', values: history.map(({ data }) => data.inFlight) },
      ]}
    />
  );
}
