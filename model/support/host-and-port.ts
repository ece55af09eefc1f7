/** Formats `host:port` as in a URL. An IPv6 address gets brackets unless it has them already. */
export function formatAddress(host: string | undefined, port: number | undefined): string {
  const lacksBrackets = host !== undefined && host.includes(':') && !host.startsWith('[');
  return lacksBrackets ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The host in a result of `formatAddress`, without brackets. */
export function hostOf(address: string): string {
  return address.replace(/^\[|\]?:\d+$/g, '');
}
