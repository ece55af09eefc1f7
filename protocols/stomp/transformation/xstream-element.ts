/** ActiveMQ transforms bodies with XStream, whose JSON is its XML in another notation. This is what the two share. */
export interface XStreamElement {
  readonly name: string;
  readonly content: string | readonly XStreamElement[];
  /** Its text is a number or a boolean, which JSON does not quote. */
  readonly isLiteral?: boolean;
  /** XStream names the class where a field's name does not. Only XML has it here. */
  readonly className?: string;
}
