import { setImmediate as nextTurn } from 'node:timers/promises';
import { quote, RefusedError } from '../../model/errors.js';
import { Budget, OverBudgetError } from '../../model/selector/budget.js';
import { VERSION } from '../../model/version.js';
import type { BrokerSnapshot } from './broker-snapshot.js';
import { JavaError } from './java-error.js';
import { ObjectText } from './json-text.js';
import { findMBeans, type MBean } from './mbeans.js';
import { formatObjectName, ObjectNamePattern } from './object-name.js';
import { readRequest, splitPath, type JolokiaRequest } from './requests.js';

/** The most values in the responses to one HTTP request. It allows every attribute of 100,000 destinations. */
const MAX_VALUES = 3_000_000;
const MAX_ATTRIBUTES = 200;
const BEANS_PER_TURN = 256;

/** Clients choose their dialect by `agent`, so it names the Jolokia release whose responses these match. */
const VERSION_INFO = { agent: '1.7.1', protocol: '7.2', config: {}, info: { product: 'millrace', version: VERSION } };

/** Answers the Jolokia requests that came in one HTTP request. */
export class JolokiaAgent {
  private valuesLeft = MAX_VALUES;
  private readonly matchBudget = new Budget();

  constructor(
    private readonly snapshot: BrokerSnapshot,
    private readonly options: NonNullable<JolokiaRequest['config']>,
  ) {}

  async answerAll(requests: readonly unknown[]): Promise<object[]> {
    const answers: object[] = [];
    for (const request of requests) {
      answers.push(await this.answer(request));
      // Health checks share this thread.
      await nextTurn();
    }
    return answers;
  }

  async answer(given: unknown): Promise<object> {
    let echo: object | undefined;
    try {
      const { config, ...request } = readRequest(given);
      echo = request;
      const { canonicalNaming = true, ignoreErrors = false } = { ...this.options, ...config };
      const success = (value: unknown): object => ({
        request: echo,
        value: value ?? null,
        timestamp: Math.floor(Date.now() / 1000),
        status: 200,
      });
      if (request.type === 'version') return success(VERSION_INFO);

      const pattern = new ObjectNamePattern(nameIn(request), this.matchBudget);
      const attributes = attributesOf(request);
      const attribute = attributes.length > 1 ? attributes : attributes[0];
      echo = { ...request, mbean: pattern.format(canonicalNaming), attribute };
      const beans = this.matchesAmong(await findMBeans(pattern, this.snapshot));
      const nameOf = ({ keys }: MBean): string => formatObjectName(keys, canonicalNaming);
      if (request.type === 'search') return success(await collect(beans, nameOf));

      const path = splitPath(request.path ?? '');
      if (pattern.isPattern) return success(await this.readEach(pattern, beans, attributes, nameOf, path));
      const isSingleAttribute = typeof request.attribute === 'string' && attributes.length === 1;
      const found = await collect(beans, (bean) => bean);
      return success(
        descend(await this.readOne(pattern, found, attributes, { isSingleAttribute, ignoreErrors }), path),
      );
    } catch (error) {
      return { request: echo, ...javaErrorOf(error).answer };
    }
  }

  private async readOne(
    { text }: ObjectNamePattern,
    [bean]: readonly MBean[],
    attributes: readonly string[],
    { isSingleAttribute, ignoreErrors }: { readonly isSingleAttribute: boolean; readonly ignoreErrors: boolean },
  ): Promise<unknown> {
    if (bean === undefined) throw new JavaError('noBean', text);
    const missing = attributes.filter((name) => !bean.attributeNames.includes(name));
    if (missing.length > 0 && (isSingleAttribute || !ignoreErrors)) {
      throw new JavaError('noAttribute', `No such attribute: ${missing[0]}`);
    }
    const values = await this.valuesOf(bean, attributes);
    if (isSingleAttribute) return Object.values(values)[0];
    const missingAttributeText = (name: string): string =>
      `ERROR: No such attribute: ${name} (class javax.management.AttributeNotFoundException)`;
    return { ...values, ...Object.fromEntries(missing.map((name) => [name, missingAttributeText(name)])) };
  }

  /** Reads the requested attributes that each matching MBean has. The path's first step selects among the MBeans. */
  private async readEach(
    { text }: ObjectNamePattern,
    beans: AsyncIterable<MBean>,
    attributes: readonly string[],
    nameOf: (bean: MBean) => string,
    [chosen = '*', ...path]: readonly string[],
  ): Promise<unknown> {
    const all = new ObjectText();
    let chosenValue: unknown;
    let hasBeans = false;
    let hasValues = false;
    for await (const bean of beans) {
      hasBeans = true;
      const values = await this.valuesOf(bean, attributes);
      if (Object.keys(values).length === 0) continue;
      hasValues = true;
      const value = descend(values, path);
      if (chosen === '*' && value !== undefined) all.add(nameOf(bean), value);
      else if (chosen === nameOf(bean)) chosenValue = value;
    }
    if (!hasBeans) throw new JavaError('noBean', `No MBean with pattern ${text} found for reading attributes`);
    if (hasValues) return chosen === '*' ? all : chosenValue;
    throw new JavaError('illegal', `No matching attributes [${attributes.join(', ')}] found on MBeans ${text}`);
  }

  private async *matchesAmong(candidates: Iterable<MBean | null>): AsyncIterable<MBean> {
    let seen = 0;
    for (const bean of candidates) {
      if (++seen % BEANS_PER_TURN === 0) await nextTurn();
      if (bean === null) continue;
      this.spend(1);
      yield bean;
    }
  }

  private async valuesOf(bean: MBean, wanted: readonly string[]): Promise<Record<string, unknown>> {
    const values: Record<string, unknown> = {};
    for (const name of bean.attributeNames) {
      if (wanted.length > 0 && !wanted.includes(name)) continue;
      const read = bean.read(name);
      const value: unknown = read instanceof Promise ? await read : read;
      this.spend(Array.isArray(value) ? 1 + value.length : 1);
      values[name] = value;
    }
    return values;
  }

  private spend(values: number): void {
    this.valuesLeft -= values;
    if (this.valuesLeft < 0) throw new JavaError('illegal', `The answers would hold more than ${MAX_VALUES} values`);
  }
}

async function collect<Item>(beans: AsyncIterable<MBean>, itemOf: (bean: MBean) => Item): Promise<Item[]> {
  const items: Item[] = [];
  for await (const bean of beans) items.push(itemOf(bean));
  return items;
}

function nameIn({ type, mbean }: JolokiaRequest): string {
  if (type === 'write' || type === 'exec') {
    throw new JavaError('forbidden', 'Jolokia only reads here; /api/openapi.json has the routes that change things');
  }
  if (type !== 'read' && type !== 'search') {
    throw new JavaError('illegal', `No type with name ${quote(type)} exists here; use read, search or version`);
  }
  if (mbean === undefined) throw new JavaError('illegal', 'Objectname can not be null');
  return mbean;
}

/** An empty result means all attributes. */
function attributesOf({ attribute }: JolokiaRequest): string[] {
  const names = (typeof attribute === 'string' ? attribute.split(',') : (attribute ?? [])).map((name) => name.trim());
  if (names.length > MAX_ATTRIBUTES) throw new JavaError('illegal', `Name at most ${MAX_ATTRIBUTES} attributes`);
  return names.filter((name) => name !== '');
}

/** Follows an inner path. `*` keeps a level, and applies the rest to each of its entries. */
function descend(value: unknown, [step, ...rest]: readonly string[]): unknown {
  if (step === undefined) return value;
  if (typeof value !== 'object' || value === null) return undefined;
  const entries: [string, unknown][] = Object.entries(value);
  if (step !== '*') return descend(entries.find(([key]) => key === step)?.[1], rest);
  const kept = entries.map(([key, inner]) => [key, descend(inner, rest)]).filter(([, inner]) => inner !== undefined);
  return Array.isArray(value) ? kept.map(([, inner]) => inner) : Object.fromEntries(kept);
}

function javaErrorOf(error: unknown): JavaError {
  if (error instanceof JavaError) return error;
  if (error instanceof RefusedError) return new JavaError('unavailable', error.reason);
  if (error instanceof OverBudgetError)
    return new JavaError('illegal', 'Too many names to match; ask for less at once');
  throw error;
}
