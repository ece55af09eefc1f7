import { Option, type Command } from 'commander';
import type { Destination } from '../../model/destination/destination.js';
import {
  addMessageProperty,
  repeatable,
  parseDuration,
  parseQueue,
  parseWait,
  selectorOption,
  urlOption,
  userOption,
  wholeNumber,
} from '../arguments.js';
import { runCommand } from '../command.js';
import type { ImportOptions } from '../import/import.js';
import type { ReceiveOptions } from './receive.js';
import type { SendCommandOptions } from './send.js';

/** The commands that are OpenWire clients. Each loads its code when it runs. */
export function addMessagingCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    program.command(name).description(description).addOption(urlOption()).addOption(userOption());

  command('send', 'send a message, and print its id once the broker has confirmed it')
    .argument('<destination>', 'a queue, or topic://NAME')
    .argument('[body]', 'by default, standard input')
    .option('--lines', 'send each line of standard input as a message')
    .option('--bytes', 'send bytes, even if the body is UTF-8 text')
    .option(
      '-p, --property <name=value>',
      "text, or NAME:int=5 (or another of Java's number types, or boolean); may be repeated",
      addMessageProperty,
    )
    .option('--non-persistent', 'do not store it')
    .option('--priority <n>', 'from 0 to 9', wholeNumber(0, 9))
    .option('--ttl <time>', 'let it expire, after 30s or 2h for example', parseDuration)
    .option('--correlation-id <id>', 'its JMSCorrelationID')
    .option('--reply-to <destination>', 'its JMSReplyTo')
    .option('--type <type>', 'its JMSType')
    .option('--group <id>', 'its JMSXGroupID')
    .option('--json', 'print the result as JSON')
    .action((destination: string, body: string | undefined, options: SendCommandOptions) =>
      runCommand(async (signal) => (await import('./send.js')).send(destination, body, options, signal)),
    );

  command('receive', 'consume messages, and write their bodies to standard output')
    .argument('<destination>', 'a queue, or topic://NAME')
    .option('-n, --count <n>', 'how many', wholeNumber(1), 1)
    .addOption(new Option('--all', 'go on until none has come for the timeout, 1s by default').conflicts('count'))
    .addOption(new Option('-f, --follow', 'go on until interrupted').conflicts(['count', 'all', 'timeout']))
    .option('--timeout <time>', 'stop when none has come for this long, such as 5s', parseWait)
    .addOption(selectorOption())
    .option('--durable <name>', 'use this durable subscription, making it if need be')
    .option('--client-id <id>', 'the client that the subscription belongs to')
    .option('--json', 'write each message, with its headers, as a line of JSON')
    .action((destination: string, options: ReceiveOptions) =>
      runCommand(async (signal) => (await import('./receive.js')).receive(destination, options, signal)),
    );

  command('import', "move the queues' messages here from a running ActiveMQ; safe to interrupt and run again")
    .argument('[queues...]', 'names or patterns; by default all', repeatable(parseQueue))
    .requiredOption('--from <uri>', "ActiveMQ's OpenWire address, such as tcp://old:61616")
    .option('--from-user <name>', 'log in there, with the password in MILLRACE_FROM_PASSWORD')
    .option('--formerly <uri>', 'the address that the same ActiveMQ had when an import was interrupted')
    .option('--json', 'print the report as JSON')
    .action((queues: Destination[], options: ImportOptions) =>
      runCommand(async (signal) => (await import('../import/import.js')).importQueues(queues, options, signal)),
    );
}
