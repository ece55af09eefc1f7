/** The element tree behind both notations. ActiveMQ uses XStream, whose JSON has the same structure as its XML. */
export interface XStreamElement {
  readonly name: string;
  readonly content: string | readonly XStreamElement[];
  /** The content is a number or a boolean, which JSON does not quote. */
  readonly isLiteral?: boolean;
  /** XStream names the class where a field's name does not imply it. Only the XML writer uses this field. */
  readonly className?: string;
}
