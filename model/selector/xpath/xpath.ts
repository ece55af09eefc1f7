import { OverBudgetError } from '../budget.js';
import type { Condition } from '../scope.js';
import { invalidAt } from '../syntax.js';
import { documentOf } from './document.js';
import { library, type Expression } from './library.js';
import { MAX_DEPTH, metered } from './metering.js';
import { XML_NAMESPACE } from './xml-node.js';

/** The total length of a selector's XPath expressions. */
export const MAX_XPATH_CHARACTERS = 100_000;
const STEPS_PER_ERROR = 10_000;

/** A selector cannot declare a prefix. Java then takes the prefix itself for the namespace. */
const NAMESPACES = { getNamespace: (prefix: string): string => (prefix === 'xml' ? XML_NAMESPACE : prefix) };

/**
 * Compiles a test of a message's body against an XPath 1.0 expression. As in ActiveMQ, an invalid expression is
 * accepted. Its value is unknown, so that a mistake under NOT does not select every message.
 */
export function compileXPath(text: string, offset: number): Condition {
  const expression = expressionOf(text, offset);
  if (expression === null) return () => null;
  const context = new (library().XPathContext)(null, NAMESPACES);
  return ({ message, budget }) => {
    const document = documentOf(message, budget);
    if (document === null) return false;
    const atRoot = Object.assign(context.clone(), { contextNode: document, contextPosition: 1, contextSize: 1 });
    try {
      return expression.evaluate(atRoot).booleanValue();
    } catch (error) {
      if (error instanceof OverBudgetError) throw error;
      // The library throws plain errors, such as for an unknown function or an argument of the wrong type.
      budget.spend(STEPS_PER_ERROR);
      return null;
    }
  };
}

function expressionOf(text: string, offset: number): Expression | null {
  const xpath = library();
  try {
    return metered(xpath.parse(text).expression.expression, 0);
  } catch (error) {
    if (!(error instanceof OverBudgetError)) return null;
    throw invalidAt(offset, `its XPath expression is nested more than ${MAX_DEPTH} levels deep`);
  }
}
