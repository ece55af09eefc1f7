/** Room for the longest name of a destination, percent-encoded, and a selector. */
export const MAX_HEADER_BYTES = 64 * 1024;
export const MAX_REQUEST_BYTES = 1024 ** 2;
/** The body limit of the request that sends a message. */
export const MAX_SEND_BYTES = 16 * 1024 ** 2;
export const MAX_CONNECTIONS = 512;
/** The timeouts limit how long a request takes to arrive. Its response may take as long as the work does. */
export const HEADERS_TIMEOUT_MS = 10_000;
export const REQUEST_TIMEOUT_MS = 60_000;
