import { oneOf } from './mutation.js';

// What clients of either protocol say: few enough values that commands meet, and odd ones among them.

export const NAMES = oneOf(
  'A',
  'A',
  'A',
  'A',
  'B',
  'A,B',
  'A,topic://A',
  '>',
  '*',
  'A.>',
  '.',
  '',
  ' ',
  ',',
  'A?x=1',
  'temp-queue://A',
  'FORWARDED',
  'VirtualTopic.A',
  'Consumer.a.VirtualTopic.>',
  'ActiveMQ.DLQ.Queue.A',
  'ActiveMQ.Scheduler.Management',
  'ActiveMQ.Advisory.>',
  'ActiveMQ.Advisory.TempQueue',
  'ActiveMQ.Advisory.Consumer.Queue.A',
  'ActiveMQ.Statistics.Broker',
  'ActiveMQ.Statistics.Subscription',
  'ActiveMQ.Statistics.Destination.>',
);

export const SELECTORS = oneOf('', 'n = 1', 'n IS NULL', "JMSType LIKE '%'", 'JMSXDeliveryCount > 1', 'n =', ' ');

export const PROPERTIES = oneOf<[string, string][]>(
  ['n', '1'],
  ['', ''],
  ['__proto__', 'x'],
  ['AMQ_SCHEDULED_DELAY', '1000'],
  ['AMQ_SCHEDULED_DELAY', '9223372036854775807'],
  ['AMQ_SCHEDULED_PERIOD', '2000'],
  ['AMQ_SCHEDULED_PERIOD', 'soon'],
  ['AMQ_SCHEDULED_REPEAT', '2'],
  ['AMQ_SCHEDULED_REPEAT', '-1'],
  ['AMQ_SCHEDULED_CRON', '* * * * *'],
  ['AMQ_SCHEDULED_CRON', '0 0 30 2 *'],
  ['AMQ_SCHEDULED_CRON', '2030-01-01T00:00:00'],
  ['AMQ_SCHEDULER_ACTION', 'BROWSE'],
  ['AMQ_SCHEDULER_ACTION', 'REMOVE'],
  ['AMQ_SCHEDULER_ACTION', 'REMOVEALL'],
  ['ACTION_START_TIME', '-1'],
  ['scheduledJobId', 'ID:x'],
);
