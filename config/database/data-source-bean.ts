import { BEAN_ATTRIBUTES } from '../xml/placeholder-configurer.js';
import { withPropertiesUnwrapped } from '../xml/property-elements.js';
import { attributeOf, type XmlAttribute, type XmlElement } from '../xml/parse-xml.js';

/** What a pool passes on to the driver. */
const DRIVER_PROPERTIES = ['connectionProperties', 'dataSourceProperties'];

type FindBean = (id: string) => XmlElement | undefined;

export function isPoolConfig(bean: XmlElement): boolean {
  return bean.name === 'bean' && /\.HikariConfig\s*$/.test(attributeOf(bean, 'class')?.value ?? '');
}

/** Gathers a data source's settings as its attributes. What cannot be understood stays, and so is reported. */
export function flattenDataSourceBean(bean: XmlElement, find: FindBean): XmlElement {
  const own = bean.attributes.filter(({ name }) => !BEAN_ATTRIBUTES.includes(name));
  const { attributes, children } = withPropertiesUnwrapped({ ...bean, attributes: own });
  const flat: XmlElement = { ...bean, attributes: attributes.flatMap((one) => pairsIn(one) ?? one), children: [] };
  for (const inside of children) {
    const config = inside.name === 'constructor-arg' ? beanIn(inside, find) : undefined;
    if (config !== undefined && isPoolConfig(config)) {
      const settings = flattenDataSourceBean(config, () => undefined);
      flat.attributes.push(...settings.attributes);
      flat.children.push(...settings.children);
      continue;
    }
    const props = propsIn(inside);
    if (props === undefined) flat.children.push(inside);
    else flat.attributes.push(...props);
  }
  return flat;
}

function beanIn(argument: XmlElement, find: FindBean): XmlElement | undefined {
  const [inside] = argument.children;
  if (inside?.name === 'bean') return inside;
  const reference = inside === undefined ? attributeOf(argument, 'ref') : attributeOf(inside, 'bean');
  return reference && find(reference.value);
}

/** DBCP's `name=value;name=value`. */
function pairsIn({ name, line, value }: XmlAttribute): XmlAttribute[] | undefined {
  if (!DRIVER_PROPERTIES.includes(name)) return undefined;
  const pairs = value.split(/[;\n]/).flatMap((pair) => pair.trim() || []);
  if (!pairs.every((pair) => /^\w+=/.test(pair))) return undefined;
  return pairs.map((pair) => {
    const equals = pair.indexOf('=');
    return { name: pair.slice(0, equals), line, value: pair.slice(equals + 1) };
  });
}

/** Spring's `<props><prop key="name">value</prop></props>`. */
function propsIn({ name, children }: XmlElement): XmlAttribute[] | undefined {
  if (!DRIVER_PROPERTIES.includes(name) || children.some((inside) => inside.name !== 'props')) return undefined;
  const props = children.flatMap((inside) => inside.children);
  if (props.length === 0) return undefined;
  return props.map((prop) => ({
    name: attributeOf(prop, 'key')?.value ?? prop.name,
    line: prop.line,
    value: prop.texts.map(({ words }) => words).join(''),
  }));
}
