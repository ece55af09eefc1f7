import { signal } from '@preact/signals';
import { DESTINATION_KINDS, destinationOf, type Destination } from '../../../model/destination/destination.js';
import { queryString, type Query } from './api.js';

/** The address, `#/page?name=value`, holds the whole state of the view, so that a link can be shared. */
export interface Route {
  readonly page: string;
  readonly query: Readonly<Record<string, string | undefined>>;
}

export const route = signal(currentRoute());

window.addEventListener('hashchange', () => (route.value = currentRoute()));

function currentRoute(): Route {
  const [, page = '', query = ''] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(page: string, query: Query = {}): string {
  return `#/${page}${queryString(query)}`;
}

export function linkToDestination(name: Destination): string {
  return linkTo('destination', { name });
}

/** Changes a search, an order or a page number, without a step in the browser's history. */
export function updateRouteQuery(changes: Query): void {
  const { page, query } = route.value;
  history.replaceState(null, '', location.origin + location.pathname + linkTo(page, { ...query, ...changes }));
  route.value = currentRoute();
}

export function offsetInRoute(): number {
  const offset = Number(route.value.query.offset);
  return Number.isSafeInteger(offset) && offset > 0 ? offset : 0;
}

/** A name without a scheme means a queue. */
export function destinationInRoute(parameter = 'name'): Destination {
  const text = route.value.query[parameter] ?? '';
  const kind = DESTINATION_KINDS.find((candidate) => text.startsWith(`${candidate}://`));
  return kind === undefined ? destinationOf('queue', text) : destinationOf(kind, text.slice(`${kind}://`.length));
}
