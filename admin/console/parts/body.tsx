import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { BodyView } from '../../../model/admin/views.js';
import { bytes } from '../format.js';
import { isJson, layOutJson } from '../json-layout.js';
import { ToggleGroup } from './controls.js';

/** Beyond this, JSON is indented but not coloured: each colour is an element. */
const MAX_COLOURED_TOKENS = 20_000;
const BYTES_PER_LINE = 16;

type Form = 'JSON' | 'Text' | 'Hex';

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
  const forms = useMemo(() => formsOf(body, text), [body]);
  const [chosen, choose] = useState<Form>();
  const form = forms.find((candidate) => candidate === chosen) ?? forms[0];
  const shown = useMemo(() => {
    if (form === 'Hex') return hexDump(bytesOf(body.content));
    return form === 'JSON' ? coloured(text ?? '') : text;
  }, [body, form]);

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
        {forms.length > 1 && (
          <ToggleGroup
            label="Show the body as"
            options={forms.map((name) => [name, name])}
            value={form}
            onChange={choose}
          />
        )}
      </header>
      {body.content !== '' && (
        <pre class={form === 'Hex' ? 'body hex' : 'body'} role="group" aria-label="Body" tabIndex={0}>
          {shown}
        </pre>
      )}
    </section>
  );
}

function formsOf(body: BodyView, text: string | null): Form[] {
  if (text === null) return ['Hex'];
  const forms: Form[] = isJson(text, body.isTruncated) ? ['JSON', 'Text'] : ['Text'];
  return body.encoding === 'base64' ? [...forms, 'Hex'] : forms;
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
