import { attributeOf, type XmlElement } from './parse-xml.js';

/** Spring lets any setting be written as `<property name="…">`. This gives each the form that it usually has. */
export function withPropertiesUnwrapped(element: XmlElement): XmlElement {
  const unwrapped: XmlElement = { ...element, attributes: [...element.attributes], children: [] };
  for (const inside of element.children) {
    const name = inside.name === 'property' ? attributeOf(inside, 'name')?.value : undefined;
    if (name === undefined) {
      unwrapped.children.push(inside);
      continue;
    }
    const value = valueOf(inside);
    const attributes = inside.attributes.filter((attribute) => attribute.name !== 'name');
    if (value === undefined) unwrapped.children.push({ ...inside, name, attributes });
    else unwrapped.attributes.push({ name, line: inside.line, value });
  }
  return unwrapped;
}

function valueOf(property: XmlElement): string | undefined {
  const [first, second] = property.children;
  if (first === undefined) return attributeOf(property, 'value')?.value;
  return first.name === 'value' && second === undefined ? first.texts.map(({ words }) => words).join('') : undefined;
}
