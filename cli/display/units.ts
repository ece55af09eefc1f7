import prettyBytes from 'pretty-bytes';
import prettyMilliseconds from 'pretty-ms';

export function formatBytes(bytes: number): string {
  return prettyBytes(bytes, { binary: true });
}

export function formatAge(since: number | null, now: number): string {
  if (since === null) return '-';
  return now - since < 1000 ? '0s' : prettyMilliseconds(now - since, { unitCount: 2, secondsDecimalDigits: 0 });
}
