/** As in a URL, where an IPv6 address stands in brackets. It may have them already. */
export function formatAddress(host: string | undefined, port: number | undefined): string {
  const lacksBrackets = host !== undefined && host.includes(':') && !host.startsWith('[');
  return lacksBrackets ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The host of what `formatAddress` has made, without brackets. */
export function hostOf(address: string): string {
  return address.replace(/^\[|\]?:\d+$/g, '');
}
