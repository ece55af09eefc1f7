// A model of a folder on disk, rebuilt from a trace of system calls, that separates synced from unsynced writes.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';

/** For strace. Only calls that succeed are shown, which also keeps each on one line. */
export const TRACE_FLAGS = [
  '--follow-forks',
  '--successful-only',
  '--strings-in-hex=all',
  '--decode-fds=path',
  '--string-limit=16777216',
  '--trace=/^(openat|p?writev?|pwrite64|lseek|ftruncate|f(data)?sync|mkdir(at)?|rename(at2?)?|unlink(at)?|rmdir)$',
];

class File {
  written: Buffer = Buffer.alloc(0);
  synced = this.written;

  sync() {
    this.synced = this.written;
  }
}

class Folder {
  readonly written = new Map<string, File | Folder>();
  synced = new Map(this.written);

  sync() {
    this.synced = new Map(this.written);
  }
}

export interface SystemCall {
  name: string;
  /** The path of the call's first argument, if that is a descriptor. */
  file: string;
  descriptor: number;
  strings: Buffer[];
  /** The arguments, with the strings left out. */
  rest: string;
  result: number;
}

/** The writes that reach the disk although they were never synced. */
export interface SurvivingWrites {
  names?: boolean;
  contentsOf?: (name: string) => boolean;
}

export function parseTrace(trace: string): SystemCall[] {
  const bytesOf = (hex: string) => Buffer.from(hex.replaceAll('\\x', ''), 'hex');
  return trace.split('\n').flatMap((line) => {
    const parts = line.split('"');
    const outline = parts.filter((_, index) => index % 2 === 0).join('');
    const [, name, rest = '', result] = /^\d+ +(\w+)\((.*)\) += (\d+)/.exec(outline) ?? [];
    if (name === undefined) return [];
    const [, descriptor, file = ''] = /^(\d+)<([\\x\da-f]*)/.exec(rest) ?? [];
    const strings = parts.filter((_, index) => index % 2 === 1).map(bytesOf);
    return { name, file: String(bytesOf(file)), descriptor: Number(descriptor), strings, rest, result: Number(result) };
  });
}

export class DiskModel {
  private readonly top: Folder;
  private readonly handles = new Map<number, { node: File | Folder; offset: number; syncsItself: boolean }>();

  /** The current contents of `root` count as synced. */
  constructor(private readonly root: string) {
    this.top = load(root) as Folder;
  }

  /** Says whether the call concerned this folder. */
  apply(call: SystemCall) {
    const { name, strings, rest, result } = call;
    if (!/^(open|mkdir|rename|unlink|rmdir)/.test(name)) return this.isInside(call.file) && this.applyToHandle(call);
    const [path = '', newPath = ''] = strings.map(String);
    if (!this.isInside(path)) return false;
    const entries = () => (this.find(dirname(path)) as Folder).written;
    if (name === 'openat') {
      const node = this.find(path) ?? new File();
      if (path !== this.root) entries().set(basename(path), node);
      if (node instanceof File && rest.includes('O_TRUNC')) node.written = Buffer.alloc(0);
      this.handles.set(result, { node, offset: 0, syncsItself: /O_D?SYNC/.test(rest) });
    } else if (name.startsWith('mkdir')) {
      entries().set(basename(path), new Folder());
    } else {
      const node = this.find(path);
      entries().delete(basename(path));
      if (node && newPath) (this.find(dirname(newPath)) as Folder).written.set(basename(newPath), node);
    }
    return true;
  }

  /** Fills the empty folder `target` with what a power cut at this moment would leave. */
  cutPower(target: string, luck: SurvivingWrites = {}, folder = this.top) {
    for (const [name, node] of luck.names ? folder.written : folder.synced) {
      if (node instanceof File) {
        writeFileSync(join(target, name), luck.contentsOf?.(name) ? node.written : node.synced);
      } else {
        mkdirSync(join(target, name));
        this.cutPower(join(target, name), luck, node);
      }
    }
  }

  private applyToHandle({ name, descriptor, strings, rest, result }: SystemCall) {
    const handle = this.handles.get(descriptor);
    if (handle === undefined) throw new Error(`${name} on a descriptor whose opening was not seen`);
    const { node } = handle;
    const lastNumber = Number(/\d+$/.exec(rest)?.[0]);
    if (name.endsWith('sync') || node instanceof Folder) node.sync();
    else if (name === 'lseek') handle.offset = result;
    else if (name === 'ftruncate') node.written = Buffer.concat([node.written, Buffer.alloc(0)], lastNumber);
    else {
      const bytes = Buffer.concat(strings).subarray(0, result);
      const offset = name.startsWith('p') ? lastNumber : handle.offset;
      if (!name.startsWith('p')) handle.offset += result;
      node.written = overwritten(node.written, bytes, offset);
      if (handle.syncsItself) node.synced = overwritten(node.synced, bytes, offset);
    }
    return true;
  }

  private isInside(path: string) {
    return `${path}/`.startsWith(`${this.root}/`);
  }

  private find(path: string) {
    let node: File | Folder | undefined = this.top;
    for (const name of relative(this.root, path).split('/').filter(Boolean)) node = (node as Folder).written.get(name);
    return node;
  }
}

function overwritten(old: Buffer, bytes: Buffer, offset: number) {
  const copy = Buffer.alloc(Math.max(old.length, offset + bytes.length));
  old.copy(copy);
  bytes.copy(copy, offset);
  return copy;
}

function load(path: string) {
  const node = statSync(path).isDirectory() ? new Folder() : new File();
  if (node instanceof File) node.written = readFileSync(path);
  else for (const name of readdirSync(path)) node.written.set(name, load(join(path, name)));
  node.sync();
  return node;
}
