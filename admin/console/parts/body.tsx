import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { BodyView } from '../../../model/admin/views.js';
import { bytes } from '../format.js';
import { isJson, layOutJson } from '../json-layout.js';
import { ToggleGroup } from './controls.js';

/** Longer JSON is indented but not coloured, because each coloured token is a DOM element. */
const MAX_COLOURED_TOKENS = 20_000;
const BYTES_PER_LINE = 16;

type BodyFormat = 'JSON' | 'Text' | 'Hex';

/** Bytes often are UTF-8: STOMP sends any body that has a `content-length` as bytes. */
function textOf({ encoding, content, isTruncated }: BodyView): string | null {
  if (encoding !== 'base64') return content;
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytesOf(content), { stream: isTruncated });
    return /[^\P{Cc}\t\r\n]/u.test(text) ? null : text;
  } catch {
    return null;
  }
}

export function previewOf(body: BodyView): string {
  if (body.type === 'none' || body.sizeBytes === 0) return '(no body)';
  return textOf(body)?.trim() || `(${bytes(body.sizeBytes)}, ${body.type})`;
}

export function Body({ body }: { body: BodyView }): VNode {
  const text = useMemo(() => textOf(body), [body]);
  const formats = useMemo(() => formatsOf(body, text), [body]);
  const [chosen, choose] = useState<BodyFormat>();
  const format = formats.find((candidate) => candidate === chosen) ?? formats[0];
  const shown = useMemo(() => {
    if (format === 'Hex') return hexDump(bytesOf(body.content));
    return format === 'JSON' ? coloured(text ?? '') : text;
  }, [body, format]);

  return (
    <section>
      <header>
        <h3>
          Body{' '}
          <small>
            {body.type}, {bytes(body.sizeBytes)}
            {body.isTruncated && '; only its start is shown'}
          </small>
        </h3>
        {formats.length > 1 && (
          <ToggleGroup
            label="Show the body as"
            options={formats.map((name) => [name, name])}
            value={format}
            onChange={choose}
          />
        )}
      </header>
      {body.content !== '' && (
        <pre class={format === 'Hex' ? 'body hex' : 'body'} role="group" aria-label="Body" tabIndex={0}>
          {shown}
        </pre>
      )}
    </section>
  );
}

function formatsOf(body: BodyView, text: string | null): BodyFormat[] {
  if (text === null) return ['Hex'];
  const formats: BodyFormat[] = isJson(text, body.isTruncated) ? ['JSON', 'Text'] : ['Text'];
  return body.encoding === 'base64' ? [...formats, 'Hex'] : formats;
}

function coloured(json: string): (VNode | string)[] | string {
  const tokens = layOutJson(json);
  if (tokens.length > MAX_COLOURED_TOKENS) return tokens.map(({ text }) => text).join('');
  return tokens.map(({ kind, text }) => (kind === 'punctuation' ? text : <span class={kind}>{text}</span>));
}

function bytesOf(base64: string): Uint8Array {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

function hexDump(data: Uint8Array): string {
  const lines = [];
  for (let offset = 0; offset < data.length; offset += BYTES_PER_LINE) {
    const line = [...data.subarray(offset, offset + BYTES_PER_LINE)];
    const hex = line.map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const ascii = line.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '.')).join('');
    lines.push(`${offset.toString(16).padStart(6, '0')}  ${hex.padEnd(BYTES_PER_LINE * 3)} ${ascii}`);
  }
  return lines.join('\n');
}
