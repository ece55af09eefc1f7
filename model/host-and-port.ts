/** As in a URL, where an IPv6 address stands in brackets. */
export function formatAddress(host: string | undefined, port: number | undefined): string {
  return host?.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
