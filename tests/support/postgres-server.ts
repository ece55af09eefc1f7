import { execFile, execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { Client } from 'pg';

const DEBIAN_FOLDER = '/usr/lib/postgresql';
/** The password has characters that a URL must escape. */
export const PASSWORD = 's3cr3t/p@ss wörd';

function programFolder() {
  if (process.env.POSTGRES_BIN) return process.env.POSTGRES_BIN;
  const newest = (existsSync(DEBIAN_FOLDER) ? readdirSync(DEBIAN_FOLDER) : [])
    .toSorted((left, right) => Number(right) - Number(left))
    .map((version) => join(DEBIAN_FOLDER, version, 'bin'))
    .find((folder) => existsSync(join(folder, 'initdb')));
  if (newest !== undefined) return newest;
  throw new Error(
    'This needs PostgreSQL: `sudo apt-get install postgresql`, or set POSTGRES_BIN to the folder of initdb',
  );
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid?.() !== 0) return null;
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: idOf('-u'), gid: idOf('-g') };
}

/** Finds a port below the ephemeral range, so that no client socket takes it while the server is down. */
export async function nonEphemeralPort(): Promise<number> {
  const port = 20_000 + Math.floor(Math.random() * 12_000);
  const probe = createServer().listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
  } catch {
    return nonEphemeralPort();
  }
  await once(probe.close(), 'close');
  return port;
}

/** A real PostgreSQL in a temporary folder, on a loopback port. Its user `broker` is no superuser. */
export class PostgresServer {
  private readonly programs = programFolder();
  private readonly account = account();
  private readonly folder = mkdtempSync(join(tmpdir(), 'millrace-postgres-'));
  private readonly data = join(this.folder, 'data');
  private readonly spawnOptions = { ...this.account, cwd: this.folder, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  private child: ChildProcess | null = null;
  private databases = 0;

  private constructor(
    readonly port: number,
    private readonly settings: Record<string, string>,
  ) {
    if (this.account) chownSync(this.folder, this.account.uid, this.account.gid);
    process.once('exit', () => this.child?.kill('SIGQUIT'));
  }

  static async start(settings: Record<string, string> = {}) {
    const server = new PostgresServer(await nonEphemeralPort(), settings);
    const flags = ['--username=admin', `--pwfile=${server.addFile('password', PASSWORD)}`, '--auth=scram-sha-256'];
    await server.run('initdb', ['--no-sync', '--encoding=UTF8', ...flags, server.data]);
    await server.resume();
    await server.query('postgres', `CREATE USER broker PASSWORD '${PASSWORD}'`);
    return server;
  }

  /** A streaming replica of this server, whose `application_name` is `replica`. */
  async startReplica() {
    const replica = new PostgresServer(await nonEphemeralPort(), { cluster_name: 'replica' });
    const source = `host=127.0.0.1 port=${this.port} user=admin password='${PASSWORD}'`;
    const flags = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync'];
    await replica.run('pg_basebackup', [...flags, '--dbname', source, '--pgdata', replica.data]);
    await replica.resume();
    return replica;
  }

  /** Adds a file that only the server can read, and returns its path. */
  addFile(name: string, content: string | Buffer) {
    const file = join(this.folder, name);
    writeFileSync(file, content, { mode: 0o600 });
    if (this.account) chownSync(file, this.account.uid, this.account.gid);
    return file;
  }

  async resume(settings: Record<string, string> = {}) {
    const all = { listen_addresses: '127.0.0.1', port: this.port, unix_socket_directories: this.folder };
    const flags = Object.entries({ ...all, ...this.settings, ...settings }).map(
      ([name, value]) => `--${name}=${value}`,
    );
    const child = spawn(join(this.programs, 'postgres'), ['-D', this.data, ...flags], {
      ...this.spawnOptions,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.child = child;
    let lastLines: string[] = [];
    await new Promise((resolve, reject) => {
      createInterface(child.stderr).on('line', (line) => {
        lastLines = [...lastLines.slice(-10), line];
        if (line.includes('database system is ready to accept')) resolve(null);
      });
      child.on('error', reject).on('close', () => reject(new Error(`PostgreSQL has ended:\n${lastLines.join('\n')}`)));
    });
  }

  /** A crash writes no checkpoint, so the next start recovers from the log. */
  async halt(how: 'cleanly' | 'crash') {
    const { child } = this;
    this.child = null;
    if (child === null || child.exitCode !== null) return;
    child.kill(how === 'crash' ? 'SIGQUIT' : 'SIGINT');
    await once(child, 'close');
  }

  async remove() {
    await this.halt('crash');
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Creates an empty database that `broker` owns, and returns its name. */
  async createDatabase() {
    const name = `store${++this.databases}`;
    await this.query('postgres', `CREATE DATABASE ${name} OWNER broker`);
    return name;
  }

  url(database: string, port = this.port, user = 'broker') {
    return `postgres://${user}:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/${database}`;
  }

  program(name: string) {
    return join(this.programs, name);
  }

  /** Connects as the superuser. */
  async connect(database: string) {
    const client = new Client({ connectionString: this.url(database, this.port, 'admin'), ssl: false });
    await client.on('error', () => {}).connect();
    return client;
  }

  async query(database: string, text: string, values?: unknown[]) {
    const client = await this.connect(database);
    try {
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }

  private run(program: string, args: string[]) {
    return promisify(execFile)(this.program(program), args, this.spawnOptions);
  }
}
