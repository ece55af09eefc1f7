import { connect, type ConnectOptions, type Connection } from '../../client/index.js';
import { ignore } from '../../client/promises.js';
import { passwordFromEnv, type CommonOptions } from '../command.js';

export interface BrokerOptions extends CommonOptions {
  readonly url: string;
}

export function connectTo({ url, user }: BrokerOptions, more: ConnectOptions): Promise<Connection> {
  // Every failure also reaches a call that the command waits for.
  return connect(url, { username: user, password: passwordFromEnv('MILLRACE_PASSWORD'), onError: ignore, ...more });
}
