import type { Budget } from '../budget.js';

/** The DOM's numbers. A namespace node passes for an attribute, as the library's `node()` would miss it otherwise. */
export const NODE_TYPES = { element: 1, attribute: 2, text: 3, instruction: 7, document: 9 } as const;
export type NodeType = (typeof NODE_TYPES)[keyof typeof NODE_TYPES];

const STEPS_PER_VISIT = 20;

/** Shared by the nodes of one document. The budget is that of the current evaluation. */
export interface Meter {
  budget: Budget;
}

/**
 * The part of a DOM node that the `xpath` package reads. The package reads `nodeType` of every node that it visits, so
 * the budget is charged for reading that field and the text.
 */
export class XmlNode {
  localName = '';
  namespaceURI = '';
  parentNode: XmlNode | null = null;
  ownerElement: XmlNode | null = null;
  firstChild: XmlNode | null = null;
  lastChild: XmlNode | null = null;
  previousSibling: XmlNode | null = null;
  nextSibling: XmlNode | null = null;
  attributes: NodeList | null = null;
  /** The namespaces that an element declares, by prefix. */
  declarations: Readonly<Record<string, string>> | null = null;
  private namespaceNodes: XmlNode[] | null = null;

  constructor(
    readonly meter: Meter,
    /** The node's position in document order. */
    readonly order: number,
    private readonly type: NodeType,
    readonly nodeName: string,
    private text: string,
  ) {}

  get nodeType(): NodeType {
    this.meter.budget.spend(STEPS_PER_VISIT);
    return this.type;
  }

  get nodeValue(): string {
    this.meter.budget.spend(this.text.length);
    return this.text;
  }

  get value(): string {
    return this.nodeValue;
  }

  getAttributeNodeNS(namespace: string, localName: string): XmlNode | null {
    this.meter.budget.spend((this.attributes?.length ?? 0) * STEPS_PER_VISIT);
    return this.attributes?.find((node) => node.localName === localName && node.namespaceURI === namespace) ?? null;
  }

  /** Only a DTD can make an attribute an id, and a document with one is not read. */
  getElementById(): null {
    return null;
  }

  get ownerDocument(): XmlNode {
    this.meter.budget.spend(STEPS_PER_VISIT);
    return this.parentNode?.ownerDocument ?? this;
  }

  /** Neighbouring text is one node, however it was written. */
  append(child: XmlNode): void {
    const last = this.lastChild;
    if (last?.type === NODE_TYPES.text && child.type === NODE_TYPES.text) {
      last.text += child.text;
      return;
    }
    child.parentNode = this;
    child.previousSibling = last;
    if (last === null) this.firstChild = child;
    else last.nextSibling = child;
    this.lastChild = child;
  }

  /** XPath's namespace axis. Its nodes come between their element and its attributes. */
  namespaces(): XmlNode[] {
    if (this.type !== NODE_TYPES.element) return [];
    const inScope = [...this.namespacesInScope()].filter(([, uri]) => uri !== '');
    return (this.namespaceNodes ??= inScope.map(([prefix, uri], index) => {
      const order = this.order + (index + 1) / (inScope.length + 1);
      const node = new XmlNode(this.meter, order, NODE_TYPES.attribute, prefix, uri);
      node.localName = prefix;
      node.parentNode = node.ownerElement = this;
      return node;
    }));
  }

  private namespacesInScope(): Map<string, string> {
    const inScope = this.parentNode?.namespacesInScope() ?? new Map([['xml', XML_NAMESPACE]]);
    const declared = Object.entries(this.declarations ?? {});
    this.meter.budget.spend(STEPS_PER_NODE * (1 + declared.length));
    for (const [prefix, uri] of declared) inScope.set(prefix, uri);
    return inScope;
  }
}

export const XML_NAMESPACE = 'http://www.w3.org/XML/1998/namespace';
/** The cost of creating a node. */
export const STEPS_PER_NODE = 800;

export class NodeList extends Array<XmlNode> {
  item(index: number): XmlNode | undefined {
    return this[index];
  }
}
