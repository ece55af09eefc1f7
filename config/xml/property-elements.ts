import { attributeOf, textOf, type XmlElement } from './parse-xml.js';

/** Rewrites each Spring `<property name="…">` as the attribute or child element that it stands for. */
export function withPropertiesUnwrapped(element: XmlElement): XmlElement {
  const unwrapped: XmlElement = { ...element, attributes: [...element.attributes], children: [] };
  for (const child of element.children) {
    const name = child.name === 'property' ? attributeOf(child, 'name')?.value : undefined;
    if (name === undefined) {
      unwrapped.children.push(child);
      continue;
    }
    const value = valueOf(child);
    const attributes = child.attributes.filter((attribute) => attribute.name !== 'name');
    if (value === undefined) unwrapped.children.push({ ...child, name, attributes });
    else unwrapped.attributes.push({ name, line: child.line, value });
  }
  return unwrapped;
}

function valueOf(property: XmlElement): string | undefined {
  const [first, second] = property.children;
  if (first === undefined) return attributeOf(property, 'value')?.value;
  return first.name === 'value' && second === undefined ? textOf(first) : undefined;
}
