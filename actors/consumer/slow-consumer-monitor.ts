import type { SlowConsumerStrategy } from '../../model/settings/settings.js';
import type { Clock, Timer } from '../../model/support/clock.js';
import { gather } from '../system/done.js';
import type { CreditHolder } from './credit-strategy.js';
import type { TopicBacklog } from './topic-backlog.js';

export function monitorSlowConsumer(
  consumer: CreditHolder,
  backlog: TopicBacklog,
  isDurable: boolean,
  strategy: SlowConsumerStrategy,
  abort: (reason: string) => void,
): SlowConsumerMonitor {
  let slowCountWhenHealthy = 0;
  let acknowledgementsWhenSlow: number | null = null;
  const monitor: SlowConsumerMonitor = new SlowConsumerMonitor(strategy, consumer.context, {
    outstanding: () => consumer.window.outstanding,
    countTimesSlow: (answer) => {
      if (!isDurable) {
        if (!backlog.isSlow) slowCountWhenHealthy = backlog.slowCount;
        return answer(backlog.slowCount - slowCountWhenHealthy);
      }
      // Each acknowledgement ends a durable subscriber's slow period, so the next one counts separately.
      hasMoreWaitingThanRoom(consumer, (isSlow) => {
        acknowledgementsWhenSlow = isSlow ? (acknowledgementsWhenSlow ?? monitor.acknowledgements) : null;
        answer(acknowledgementsWhenSlow === null ? 0 : monitor.acknowledgements - acknowledgementsWhenSlow + 1);
      });
    },
    abort,
  });
  return monitor;
}

/** Does not require a full window, because a consumer with a stalled socket is sent nothing more. */
function hasMoreWaitingThanRoom(consumer: CreditHolder, answer: (isSlow: boolean) => void): void {
  const { window } = consumer;
  if (window.prefetch === 0) return answer(false);
  let waiting = 0;
  gather(
    consumer.queues.values(),
    ({ address }, counted) =>
      consumer.ask(address, { kind: 'countWaiting' }, (outcome) => {
        if (outcome.failure === null) waiting += outcome.value;
        counted(null);
      }),
    () => answer(waiting > Math.max(0, window.room)),
  );
}

interface MonitoredConsumer {
  readonly outstanding: () => number;
  /** Answers with how often the consumer has fallen behind since it was last healthy, or 0 if it keeps up now. */
  countTimesSlow(answer: (timesSlow: number) => void): void;
  abort(reason: string): void;
}

/** Checks one consumer periodically, and aborts it when it has been slow for too long or too often. */
export class SlowConsumerMonitor {
  acknowledgements = 0;
  /** When the consumer last acknowledged, or received a message after being idle. */
  private activeAt: number;
  private slowChecks = 0;
  private timer: Timer | null = null;

  constructor(
    private readonly strategy: SlowConsumerStrategy,
    private readonly clock: Clock,
    private readonly consumer: MonitoredConsumer,
  ) {
    this.activeAt = clock.now();
    this.checkLater();
  }

  acknowledged(): void {
    this.acknowledgements++;
    this.activeAt = this.clock.now();
  }

  becameBusy(): void {
    if (this.strategy.kind === 'slowAck' && this.strategy.ignoreIdleConsumers) this.activeAt = this.clock.now();
  }

  stop(): void {
    this.timer?.cancel();
    this.timer = null;
  }

  private checkLater(): void {
    this.timer = this.clock.after(this.strategy.checkPeriod, () => this.check());
  }

  private check(): void {
    const { strategy } = this;
    if (strategy.kind === 'slowAck') {
      const isExempt = strategy.ignoreIdleConsumers && this.consumer.outstanding() === 0;
      const isSilent =
        strategy.maxTimeSinceLastAck >= 0 && this.clock.now() - this.activeAt > strategy.maxTimeSinceLastAck;
      return this.abortOrContinue(isSilent && !isExempt ? this.slowChecks + 1 : 0);
    }
    this.consumer.countTimesSlow((timesSlow) => this.abortOrContinue(timesSlow));
  }

  /** `timesSlow` counts from the last check that found the consumer healthy, and is 0 if it is healthy now. */
  private abortOrContinue(timesSlow: number): void {
    if (this.timer === null) return;
    const { checkPeriod, maxSlowDuration, maxSlowCount } = this.strategy;
    // The first slow check adds no time, since the consumer may have only just become slow.
    const slowFor = this.slowChecks * checkPeriod;
    this.slowChecks = timesSlow === 0 ? 0 : this.slowChecks + 1;
    if (timesSlow > 0 && maxSlowDuration > 0 && slowFor >= maxSlowDuration) {
      this.consumer.abort(`The consumer has been slow for ${slowFor} ms`);
    } else if (maxSlowCount > 0 && timesSlow >= maxSlowCount) {
      this.consumer.abort(`The consumer has been slow ${timesSlow} times`);
    } else {
      this.checkLater();
    }
  }
}
