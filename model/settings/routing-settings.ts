import type { Destination } from '../destination/destination.js';

/** The settings that decide which destinations exist, and where a send goes. Durations are in milliseconds. */
export interface RoutingSettings {
  /** Made at the start, and never removed for being inactive. */
  readonly destinations: readonly Destination[];
  readonly deleteAllMessagesOnStartup: boolean;
  /** 0: inactive destinations are never removed. */
  readonly schedulePeriodForDestinationPurge: number;
  readonly virtualTopics: readonly VirtualTopic[];
  readonly compositeDestinations: readonly CompositeDestination[];
  readonly schedulerSupport: boolean;
  readonly maxSchedulerRepeatAllowed: number;
}

/** Copies a topic's messages to each existing queue that is named prefix + the topic's name + postfix. */
export interface VirtualTopic {
  /** A topic's name or a pattern. */
  readonly name: Destination;
  /** `prefix` and `postfix` may hold wildcards. */
  readonly prefix: string;
  readonly postfix: string;
  /** A queue gets only the messages that one of its current consumers selects. */
  readonly selectorAware: boolean;
}

export interface CompositeDestination {
  /** A name or a pattern. */
  readonly name: Destination;
  /** The destination itself keeps no copy. */
  readonly forwardOnly: boolean;
  /** The destination keeps a message that none of the targets selects, whatever `forwardOnly` says. */
  readonly sendWhenNotMatched: boolean;
  readonly forwardTo: readonly ForwardTarget[];
}

export interface ForwardTarget {
  /** Neither a pattern nor temporary. */
  readonly destination: Destination;
  /** Known to compile. */
  readonly selector: string | null;
}

export interface InactivityPolicy {
  readonly gcInactiveDestinations: boolean;
  readonly inactiveTimeoutBeforeGC: number;
}
