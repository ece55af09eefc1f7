import { kindOf, type Destination } from './destination.js';
import { ONE_SEGMENT, segmentsOf, THE_REST } from './wildcard.js';

class Node<Value> {
  readonly children = new Map<string, Node<Value>>();
  readonly values = new Set<Value>();
}

/** Values filed under names or patterns, so that a search visits only the branches that can match. */
export class NameTree<Value> {
  private readonly root = new Node<Value>();

  get isEmpty(): boolean {
    return this.root.children.size === 0;
  }

  add(name: Destination, value: Value): void {
    let node = this.root;
    for (const segment of pathOf(name)) {
      const child = node.children.get(segment) ?? new Node<Value>();
      node.children.set(segment, child);
      node = child;
    }
    node.values.add(value);
  }

  remove(name: Destination, value: Value): void {
    const steps: { parent: Node<Value>; segment: string; child: Node<Value> }[] = [];
    let parent = this.root;
    for (const segment of pathOf(name)) {
      const child = parent.children.get(segment);
      if (child === undefined) return;
      steps.push({ parent, segment, child });
      parent = child;
    }
    parent.values.delete(value);
    for (const step of steps.toReversed()) {
      if (step.child.values.size + step.child.children.size === 0) step.parent.children.delete(step.segment);
    }
  }

  /** The values filed under anything that overlaps `name`, each once. */
  find(name: Destination): Value[] {
    return [...new Set(this.overlapping(name).flatMap(({ values }) => [...values]))];
  }

  /** As the length of `find`, but a value that is filed under several of those names counts for each. */
  count(name: Destination): number {
    return this.overlapping(name).reduce((sum, { values }) => sum + values.size, 0);
  }

  private overlapping(name: Destination): Node<Value>[] {
    const found: Node<Value>[] = [];
    let level = [this.root];
    for (const segment of pathOf(name)) {
      if (segment === THE_REST) return found.concat(withDescendants(level));
      for (const node of level) found.push(...childrenNamed(node, [THE_REST]));
      level = level.flatMap((node) => childrenMatching(node, segment));
    }
    return found.concat(level.flatMap((node) => [node, ...childrenNamed(node, [THE_REST])]));
  }
}

/** Nothing after a `>` counts. */
function pathOf(name: Destination): string[] {
  const segments = segmentsOf(name);
  const rest = segments.indexOf(THE_REST);
  return [kindOf(name), ...(rest < 0 ? segments : segments.slice(0, rest + 1))];
}

function childrenMatching<Value>(node: Node<Value>, segment: string): Node<Value>[] {
  if (segment !== ONE_SEGMENT) return childrenNamed(node, [segment, ONE_SEGMENT]);
  return [...node.children].flatMap(([name, child]) => (name === THE_REST ? [] : child));
}

function childrenNamed<Value>(node: Node<Value>, segments: readonly string[]): Node<Value>[] {
  return segments.flatMap((segment) => node.children.get(segment) ?? []);
}

function withDescendants<Value>(nodes: readonly Node<Value>[]): Node<Value>[] {
  const all = [...nodes];
  for (const node of all) for (const child of node.children.values()) all.push(child);
  return all;
}
