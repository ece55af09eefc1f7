import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import type { TestContext } from 'node:test';
import { promisify } from 'node:util';
import { ROOT } from '../../package/root.js';
import { temporaryFolder, WatchedProcess } from '../../support/broker-process.js';

const INTEROP = join(ROOT, 'tests', 'interop');
const JAVA_FLAGS = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Dfile.encoding=UTF-8'];

export interface ActiveMqOptions {
  /** Holds `activemq.xml` and `data`. To restart a broker, pass the previous broker's folder. */
  folder?: string;
  /** Attributes of `<broker>`. */
  attributes?: string;
  /** Children of `<broker>`, in alphabetical order; the connectors follow them. */
  elements?: string;
  /** Options of the OpenWire connector's URI, with the "?". */
  query?: string;
  /** Fixed ports to use instead of free ports. */
  openwirePort?: number;
  stompPort?: number;
}

/** Runs Debian's ActiveMQ on 127.0.0.1, until it is stopped or the test ends. */
export async function startActiveMq(t: TestContext, options: ActiveMqOptions = {}) {
  const { folder = temporaryFolder(t), attributes = '', elements = '', query = '' } = options;
  const [free = 0, otherFree = 0] = await freePorts(2);
  const { openwirePort = free, stompPort = otherFree } = options;
  const config = join(folder, 'activemq.xml');
  writeFileSync(
    config,
    `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
          http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
      <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" ${attributes}>${elements}
        <transportConnectors>
          <transportConnector name="openwire" uri="tcp://127.0.0.1:${openwirePort}${query.replaceAll('&', '&amp;')}"/>
          <transportConnector name="stomp" uri="stomp://127.0.0.1:${stompPort}"/>
        </transportConnectors>
      </broker>
    </beans>`,
  );
  const logging = join(INTEROP, 'peers', 'log4j.properties');
  const env = { ACTIVEMQ_JAVA_OPTS: [...JAVA_FLAGS, '-Xmx512m', `-Dlog4j.configuration=file:${logging}`].join(' ') };
  const command = [join(INTEROP, 'peers', 'activemq'), '--config', config, '--data', join(folder, 'data')];
  const broker = new WatchedProcess(t, command, { env });
  await broker.waitForLine('Connector stomp started');
  return Object.assign(broker, { folder, openwirePort, stompPort, url: `tcp://127.0.0.1:${openwirePort}` });
}

async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Compiles tests/interop/node/java/NAME.java against ActiveMQ's jars. The classes last until the test ends. */
export async function compileJava(t: TestContext, name: string) {
  const classes = temporaryFolder(t);
  const sources = join(INTEROP, 'node', 'java');
  const classpath = `${classes}:${activeMqClasspath()}`;
  const flags = [
    '-nowarn',
    '-proc:none',
    '-encoding',
    'UTF-8',
    '-d',
    classes,
    '-cp',
    classpath,
    '-sourcepath',
    sources,
  ];
  await promisify(execFile)('javac', [
    ...JAVA_FLAGS.map((flag) => `-J${flag}`),
    ...flags,
    join(sources, `${name}.java`),
  ]);

  const logging = `-Dlog4j.configuration=file:${join(INTEROP, 'harness', 'log4j.properties')}`;
  /** `properties` are Java's `-D`. */
  const start = (args: readonly string[] = [], properties: Record<string, string> = {}) => {
    const defined = Object.entries(properties).map(([key, value]) => `-D${key}=${value}`);
    return new WatchedProcess(t, ['java', ...JAVA_FLAGS, logging, ...defined, '-cp', classpath, name, ...args]);
  };
  return { start, run: (...args: Parameters<typeof start>) => outputOf(start(...args)) };
}

/** The lines that a program prints. Rejects, with all its output, unless it exits with 0. */
export async function outputOf(program: WatchedProcess) {
  const { code } = await program.exited;
  if (code !== 0) throw new Error(`The program exited with ${code}:\n${program.stdout}\n${program.stderr}`);
  return program.lines;
}

function activeMqClasspath() {
  const files = execFileSync('dpkg', ['-L', 'activemq'], { encoding: 'utf8' }).split('\n');
  const lib = dirname(files.find((file) => file.endsWith('/lib/activemq-broker.jar')) ?? '');
  return `${lib}/*:${lib}/optional/*`;
}
