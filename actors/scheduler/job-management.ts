import type { Destination } from '../../model/destination/destination.js';
import { quote } from '../../model/errors.js';
import { MAX_JOB_BROWSES } from '../../model/limits.js';
import type { JobPage } from '../../model/store/job-operations.js';
import type { WriteBatch } from '../../model/store/store-operations.js';
import type { Sender, ProducerMail } from '../destination/enqueue-mail.js';
import type { RoutingContext } from '../routing/routing-context.js';
import type { Actor } from '../system/actor.js';
import type { Done } from '../system/done.js';
import { STORE } from '../system/store-mail.js';
import { browseMessageOf } from './job-messages.js';
import { forEachJobPage } from './job-pages.js';
import { findJob } from './job-search.js';
import { unpackJob } from './job.js';
import type { TimeSpan, JobCommand } from './scheduler-mail.js';

const BROKER_SENDER: Sender = { clientId: '', connectionId: '', resends: 'never' };

/** Executes clients' and operators' commands to browse and remove jobs. */
export class JobManagement {
  private browses = 0;

  constructor(private readonly scheduler: Actor<RoutingContext, ProducerMail>) {}

  execute(command: JobCommand, done: Done): void {
    switch (command.action) {
      case 'remove':
        return this.write([{ op: 'removeJobsById', id: command.id }], done);
      case 'removeAll':
        return forEachJobPage(this.scheduler, command.span, (page, removed) => this.removeAll(page, removed), done);
      case 'browse':
        return this.browse(command.span, command.replyTo, done);
    }
  }

  /** Removes a job for an operator. Fails unless exactly one job has this handle or id. */
  removeOne(name: string, done: Done): void {
    findJob(this.scheduler, name, (found) =>
      found.failure ? done(found.failure) : this.write([{ op: 'removeJobs', keys: [found.value] }], done),
    );
  }

  private removeAll({ jobs }: JobPage, done: Done): void {
    this.write([{ op: 'removeJobs', keys: jobs.map(({ due, serial }) => ({ due, serial })) }], done);
  }

  /** `begun` is called once the first page is read. Later pages are sent as the reply destination has room. */
  private browse(span: TimeSpan, replyTo: Destination, begun: Done): void {
    if (this.browses >= MAX_JOB_BROWSES) {
      return begun({ code: 'limit-reached', reason: `At most ${MAX_JOB_BROWSES} browses of the jobs may run at once` });
    }
    let hasBegun = false;
    const begin: Done = (failure) => {
      if (!hasBegun) begun(failure);
      hasBegun = true;
    };
    this.browses++;
    forEachJobPage(
      this.scheduler,
      span,
      (page, sent) => {
        this.sendPage(page, replyTo, sent);
        begin(null);
      },
      (failure) => {
        this.browses--;
        if (failure && hasBegun)
          this.scheduler.context.log('info', `A browse of the jobs ended early: ${failure.reason}`);
        begin(failure);
      },
    );
  }

  private sendPage({ jobs }: JobPage, replyTo: Destination, done: Done): void {
    const { scheduler } = this;
    const { context } = scheduler;
    const route = context.routes.get(replyTo);
    if (jobs.length === 0) return done(null);
    if (route === undefined) return done({ code: 'destination-missing', reason: `${quote(replyTo)} does not exist` });
    const messages = jobs.map(({ id, data }) => browseMessageOf(id, unpackJob(data), replyTo, context));
    scheduler.request(
      route.address,
      { kind: 'send', messages, deliveryScope: 'all', transaction: 0, sender: BROKER_SENDER },
      done,
    );
  }

  private write(writeBatch: WriteBatch, done: Done): void {
    this.scheduler.request(STORE, { kind: 'write', writeBatch, urgent: true, atomicGroup: null }, done);
  }
}
